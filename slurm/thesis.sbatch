#!/bin/bash
# The two experiments of Petkovšek's thesis, in full: about 165,000 cross-validations, or 200 core hours.
#
#   sbatch slurm/thesis.sbatch boston.csv [OPTION of islands compare]...
#
# Submit it from a clone. Each core takes one run at a time, and submitting it again resumes.

#SBATCH --job-name=islands-thesis
#SBATCH --ntasks=64
#SBATCH --cpus-per-task=1
#SBATCH --time=12:00:00

set -e
data=${1:?usage: sbatch thesis.sbatch BOSTON_CSV [OPTION]...}
shift

for study in crossovers baselines; do
    # pmi2 suits MPICH. For Open MPI, submit with SLURM_MPI_TYPE=pmix in the environment.
    srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit=1 \
        islands compare "scripts/studies/thesis-$study.toml" --data "$data" "$@"
done
