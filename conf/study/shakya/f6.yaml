defaults: [/study/shakya/_slides, _self_]
name: shakya/f6
description: Slides 34 and 43. Schaffer's F6.
problem: f6
problem.n: 44
grid:
  - {algorithm: ga, population: 120, algorithm.crossover: two_point, algorithm.mutation_rate: 1/n}
  - {algorithm: umda, population: 560, algorithm.tau: 0.5}
  - {algorithm: pbil, population: 360, algorithm.selected: 20, algorithm.learning_rate: 0.3}
  - {algorithm: deum_pv, population: 1000, algorithm.selected: 20, algorithm.learning_rate: 0.1}
  - {algorithm: deum_d, population: 360, algorithm.selected: 20, algorithm.cooling: 0.4}
