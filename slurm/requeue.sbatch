#!/bin/bash
# A job that requeues itself until the budget is spent. It gives up when a whole job finishes no trial and no fold.
# The first argument is the run folder that the command uses. The command needs a budget of evaluations.
#
#   sbatch slurm/requeue.sbatch runs/big python search.py

#SBATCH --job-name=islands
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=1
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

: "${2:?usage: sbatch requeue.sbatch RUN_DIR COMMAND...}"
run_dir=$1
shift

give_up() {
    echo "Not requeued: $1" >&2
    exit "${2:-1}"
}

work_done() {
    islands status "$run_dir" --field trials --field pending_steps
}

command -v islands > /dev/null || give_up "islands is not on PATH. Activate its environment before sbatch."
before=$(work_done 2> /dev/null) || before=$'0\n0'

# Outlive scancel's signal, so that the ranks have time to report.
trap : TERM
# pmi2 suits MPICH. For Open MPI, submit with SLURM_MPI_TYPE=pmix in the environment.
srun --mpi="${SLURM_MPI_TYPE:-pmi2}" --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" "$@" && exit 0
status=$?

# The folder says why the run ended. The status cannot: a crash and an exception can both give 137.
reason=$(islands status "$run_dir" --field stop_reason) || give_up "the command left no run in $run_dir." "$status"
case $reason in
    deadline | terminated | killed) ;;
    *) give_up "the command exited with $status, and the run's stop reason is $reason." "$status" ;;
esac

# scontrol would bring even a cancelled job back. A pre-empted one is requeued by SLURM itself.
scontrol show job "$SLURM_JOB_ID" | grep -q JobState=RUNNING || give_up "SLURM is ending this job." "$status"
[ "$(work_done)" != "$before" ] || give_up "this job finished no trial and no fold. Does one fit in its time limit?"

echo "Requeueing: the run in $run_dir is not finished ($reason)." >&2
scontrol requeue "$SLURM_JOB_ID" || give_up "SLURM refused. Submit the same command to resume." "$status"
