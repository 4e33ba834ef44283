defaults: [/study/shakya/_slides, _self_]
name: shakya/slide47
description: Slide 47. GA, UMDA, PBIL and DEUMd on four problems.
grid:
  - {problem: checkerboard, problem.n: 100, algorithm: ga, population: 360, algorithm.crossover: two_point, algorithm.mutation_rate: 1/n}
  - {problem: checkerboard, problem.n: 100, algorithm: umda, population: 750, algorithm.tau: 0.3}
  - {problem: checkerboard, problem.n: 100, algorithm: pbil, population: 1000, algorithm.selected: 5, algorithm.learning_rate: 0.03}
  - {problem: checkerboard, problem.n: 100, algorithm: deum_d, population: 120, algorithm.selected: 10, algorithm.cooling: 0.1}

  - {problem: equalproducts, problem.n: 50, algorithm: ga, population: 1000, algorithm.crossover: two_point, algorithm.mutation_rate: 3/n}
  - {problem: equalproducts, problem.n: 50, algorithm: umda, population: 1000, algorithm.tau: 0.7}
  - {problem: equalproducts, problem.n: 50, algorithm: pbil, population: 1000, algorithm.selected: 20, algorithm.learning_rate: 0.01}
  - {problem: equalproducts, problem.n: 50, algorithm: deum_d, population: 1000, algorithm.selected: 5, algorithm.cooling: 0.1}

  - {problem: colville, problem.n: 60, algorithm: ga, population: 1000, algorithm.crossover: uniform, algorithm.mutation_rate: 1/n}
  - {problem: colville, problem.n: 60, algorithm: umda, population: 560, algorithm.tau: 0.1}
  - {problem: colville, problem.n: 60, algorithm: pbil, population: 1000, algorithm.selected: 20, algorithm.learning_rate: 0.01}
  - {problem: colville, problem.n: 60, algorithm: deum_d, population: 1000, algorithm.selected: 5, algorithm.cooling: 0.1}

  - {problem: sixpeaks, problem.n: 100, algorithm: ga, population: 1000, algorithm.crossover: two_point, algorithm.mutation_rate: 1/n}
  - {problem: sixpeaks, problem.n: 100, algorithm: umda, population: 1000, algorithm.tau: 0.5}
  - {problem: sixpeaks, problem.n: 100, algorithm: pbil, population: 1000, algorithm.selected: 20, algorithm.learning_rate: 0.03}
  - {problem: sixpeaks, problem.n: 100, algorithm: deum_d, population: 40, algorithm.selected: 5, algorithm.cooling: 0.1}
