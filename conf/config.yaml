# What a study has unless it says otherwise. The settings of an algorithm or a problem, and of
# `search` and `stop`, take their defaults from the code: `eda list` shows them.
name: scratch
trials: 20
seed: 0
algorithm: lfda
problem: trap
population: 1000
workers: null # every CPU of the machine or cluster
timeout: null # seconds after which a trial fails
resources: # what one trial needs
  cpus: 1
  gpus: 0
  memory: null # such as 4G
mlflow: true # whether the run mirrors the store to MLflow
