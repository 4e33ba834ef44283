# LFDA's N95 on six problems.
defaults:
  - algorithm: lfda
  - _self_
population: search
search.precision: 0.12
search.max_population: 200000
stop.max_generations: 50
grid:
  - {problem: [dec5, isopeak], problem.n: 25}
  - {problem: trap, problem.n: 50}
  - {problem: isopeak, problem.n: 51}
  # A new instance for each trial, so that N95 is that of the class of problems.
  - {problem: ising, problem.n: 49, problem.instance: trial}
  - {problem: nk, problem.n: 30, problem.instance: trial}
