#!/bin/bash
# One rank for each GPU. A node's GPUs are dealt out to its workers, so each trial sees its own as device 0.
# Pass workers=2 (--workers 2) to run two trials at once on each GPU.
#
#   sbatch --gres=gpu:4 --ntasks-per-node=4 slurm/gpus.sbatch python search.py

#SBATCH --job-name=islands
#SBATCH --nodes=2
#SBATCH --gres=gpu:2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00

: "${1:?usage: sbatch gpus.sbatch COMMAND...}"

# pmi2 suits MPICH. For Open MPI, submit with SLURM_MPI_TYPE=pmix in the environment.
# Some releases of srun do not inherit --cpus-per-task from the job.
exec srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" "$@"
