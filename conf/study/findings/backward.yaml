defaults: [/study/findings/_six_problems, _self_]
name: findings/backward
description: Whether LFDA needs a smaller population when it deletes arcs than when it adds them.
algorithm.direction: [forward, backward]
