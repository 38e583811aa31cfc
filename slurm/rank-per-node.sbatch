#!/bin/bash
# One rank on each node, with several workers that share one copy of its data.
# Pass workers=-1 (--workers -1) for a worker per core. Fewer workers get several threads each.
#
#   sbatch --cpus-per-task=64 slurm/rank-per-node.sbatch python search.py

#SBATCH --job-name=islands
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00

: "${1:?usage: sbatch rank-per-node.sbatch COMMAND...}"

# pmi2 suits MPICH. For Open MPI, submit with SLURM_MPI_TYPE=pmix in the environment.
# Some releases of srun do not inherit --cpus-per-task from the job.
exec srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" "$@"
