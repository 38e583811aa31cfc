#!/bin/bash
# One rank, and so one island, on each core. For objectives that use one thread and little memory.
#
#   sbatch slurm/rank-per-core.sbatch python search.py
#
# Options before the script's name override the lines below: sbatch --nodes=8 --ntasks-per-node=64 ...

#SBATCH --job-name=islands
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00

: "${1:?usage: sbatch rank-per-core.sbatch COMMAND...}"

# pmi2 suits MPICH. For Open MPI, submit with SLURM_MPI_TYPE=pmix in the environment.
exec srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit=1 "$@"
