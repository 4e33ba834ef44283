defaults: [/study/shakya/_slides, _self_]
name: shakya/onemax
description: Slides 33, 42 and 48. OneMax, and DEUMd solving it in one generation.
problem: onemax
problem.n: 180
grid:
  - {algorithm: ga, population: 40, algorithm.crossover: uniform, algorithm.mutation_rate: 1/n}
  - {algorithm: umda, population: 130, algorithm.tau: 0.3}
  - {algorithm: pbil, population: 40, algorithm.selected: 20, algorithm.learning_rate: 0.3}
  - {algorithm: deum_pv, population: 360, algorithm.selected: 20, algorithm.learning_rate: 0.1}
  - {algorithm: deum_d, population: 120, algorithm.selected: 10, algorithm.cooling: 10}
  # Slide 48: 1.5 n strings, all of them selected, and a temperature near 0.
  - algorithm: deum_d
    population: 1.5*n
    algorithm.tau: 1
    algorithm.cooling: 1000000
    algorithm.intercept: [false, true]
    stop.max_generations: 1
