defaults: [/study/shakya/_slides, _self_]
name: shakya/trap
description: Slides 35, 46 and 48. Traps of five bits, which DEUMd solves if it cools slowly.
problem: trap
problem.n: 60
grid:
  - {algorithm: ga, population: 1000, algorithm.crossover: one_point, algorithm.mutation_rate: 1/n}
  - {algorithm: umda, population: 55, algorithm.tau: 0.3}
  - {algorithm: pbil, population: 360, algorithm.selected: 1, algorithm.learning_rate: 0.01}
  - {algorithm: deum_pv, population: 1000, algorithm.selected: 5, algorithm.learning_rate: 0.3}
  - {algorithm: deum_d, population: 1000, algorithm.selected: 20, algorithm.cooling: 0.1}
  # The same, cooled ten times as fast.
  - {algorithm: deum_d, population: 1000, algorithm.selected: 20, algorithm.cooling: 1}
