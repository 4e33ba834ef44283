# A SLURM job that is queued again until the study is done. Null leaves a choice to SLURM.
name: slurm
nodes: 1
time: null # of one run of the job, such as 4:00:00
cpus: null # on each node; default: what `workers` need, or else whole nodes
memory: null # on each node, such as 64G
gpus: null # on each node, such as 2 or a100:2; default: what the trials need
account: null
partition: null
qos: null
constraint: null
setup: [] # lines of shell that run first, such as `module load gcc`
options: [] # more options of sbatch, such as --mail-type=END
