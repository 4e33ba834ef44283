name: varied
mlflow: false
algorithm: umda
problem: onemax
problem.n: 4
population: search
search: {method: bisection, runs: 2}
