defaults: [/study/shakya/_slides, _self_]
name: shakya/plateau
description: Slides 44 and 48. DEUMd against the other univariate EDAs on Plateau.
problem: plateau
problem.n: 180
grid:
  - {algorithm: ga, population: 360, algorithm.crossover: uniform, algorithm.mutation_rate: 0.3/n}
  - {algorithm: umda, population: 175, algorithm.tau: 0.3}
  - {algorithm: pbil, population: 120, algorithm.selected: 20, algorithm.learning_rate: 0.3}
  - {algorithm: deum_d, population: 40, algorithm.selected: 20, algorithm.cooling: 2}
