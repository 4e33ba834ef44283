# The slides give no settings, so every algorithm gets 48 of them, with the same trials and limits.
# `eda reproduce --sweeps` picks the best. The other studies in this folder run those on new seeds.
defaults: [/study/shakya/_limits, _self_]
name: shakya/sweep
description: The search for the settings that Shakya's slides leave out, 48 for each algorithm.
seed: 1000
trials: 8
population: [40, 120, 360, 1000]
grid:
  - &ga
    algorithm: ga
    algorithm.crossover: [uniform, one_point, two_point]
    algorithm.mutation_rate: [0, 0.3/n, 1/n, 3/n]
    problem: [onemax, plateau]
    problem.n: 180
  - &umda
    algorithm: umda
    algorithm.tau: [0.1, 0.3, 0.5, 0.7]
    population: [40, 55, 70, 95, 130, 175, 230, 310, 420, 560, 750, 1000]
    problem: [onemax, plateau]
    problem.n: 180
  - &pbil
    algorithm: pbil
    algorithm.selected: [1, 5, 20]
    algorithm.learning_rate: [0.01, 0.03, 0.1, 0.3]
    problem: [onemax, plateau]
    problem.n: 180
  - &deum_pv
    algorithm: deum_pv
    algorithm.transform: log # The fitness model of slide 32: -ln f, with no constant term.
    algorithm.intercept: false
    algorithm.selected: [5, 10, 20]
    algorithm.learning_rate: [0.01, 0.03, 0.1, 0.3]
    problem: onemax
    problem.n: 180
  - &deum_d
    algorithm: deum_d
    algorithm.transform: log
    algorithm.intercept: false
    algorithm.selected: [5, 10, 20]
    algorithm.cooling: [0.1, 0.4, 2, 10]
    problem: [onemax, plateau]
    problem.n: 180

  - {<<: *ga, problem: f6, problem.n: 44}
  - {<<: *umda, problem: f6, problem.n: 44}
  - {<<: *pbil, problem: f6, problem.n: 44}
  - {<<: *deum_pv, problem: f6, problem.n: 44}
  - {<<: *deum_d, problem: f6, problem.n: 44}

  - {<<: *ga, problem: [trap, colville], problem.n: 60}
  - {<<: *umda, problem: [trap, colville], problem.n: 60}
  - {<<: *pbil, problem: [trap, colville], problem.n: 60}
  - {<<: *deum_pv, problem: trap, problem.n: 60}
  - {<<: *deum_d, problem: [trap, colville], problem.n: 60}

  - {<<: *ga, problem: [checkerboard, sixpeaks], problem.n: 100}
  - {<<: *umda, problem: [checkerboard, sixpeaks], problem.n: 100}
  - {<<: *pbil, problem: [checkerboard, sixpeaks], problem.n: 100}
  - {<<: *deum_d, problem: [checkerboard, sixpeaks], problem.n: 100}

  - {<<: *ga, problem: equalproducts, problem.n: 50}
  - {<<: *umda, problem: equalproducts, problem.n: 50}
  - {<<: *pbil, problem: equalproducts, problem.n: 50}
  - {<<: *deum_d, problem: equalproducts, problem.n: 50}
