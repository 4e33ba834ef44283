defaults: [/study/shakya/_slides, _self_]
name: shakya/checkerboard
description: Slides 45 and 48. DEUMd against the other univariate EDAs on Checkerboard.
problem: checkerboard
problem.n: 100
grid:
  - {algorithm: ga, population: 360, algorithm.crossover: two_point, algorithm.mutation_rate: 1/n}
  - {algorithm: umda, population: 750, algorithm.tau: 0.3}
  - {algorithm: pbil, population: 1000, algorithm.selected: 5, algorithm.learning_rate: 0.03}
  - {algorithm: deum_d, population: 120, algorithm.selected: 10, algorithm.cooling: 0.1}
