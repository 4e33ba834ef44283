defaults: [/study/findings/_six_problems, _self_]
name: findings/alpha
description: LFDA's N95 against the weight α of the BIC penalty.
algorithm.alpha: [0.1, 0.175, 0.25, 0.35, 0.5, 0.75, 1]
