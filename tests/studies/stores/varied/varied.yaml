# Release 0.1.0 ran this study, after `earlier.yaml` under the same name, and then the search alone
# as `twin`. varied-1.db.gz is its store, and varied-1.yaml.gz its export.
name: varied
mlflow: false
trials: 5
grid:
  - {algorithm: [auto, umda], problem: [nk, ising], problem.n: 9, population: 6}
  - {algorithm: umda, algorithm.local_search: bitflip, problem: dec3, problem.n: 9, population: 4}
  - {algorithm: ga, problem: leadingones, problem.n: 99, population: 2, trials: 1}
  - {algorithm: lfda, problem: file, problem.path: tiny.cnf, population: 8, stop.max_evaluations: 50}
  - {algorithm: umda, problem: onemax, problem.n: 8, population: search, search.precision: 0.5}
  - algorithm: [auto, guess]
    problem: function
    problem.function: mine.py:f
    problem.files: [weights.txt]
    problem.n: 4
    problem.minimize: true
    population: 4
    stop.max_evaluations: 40
