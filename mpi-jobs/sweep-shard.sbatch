#!/usr/bin/env bash
# One shard of a sweep, as a task of a job array. submit-sweep.sh submits it:
#   sbatch --array=1-N sweep-shard.sbatch DIR [OPTION OF chaos sweep]...
# Submitted again with the same words, each shard goes on where it stopped.
#SBATCH --job-name=chaos-sweep
#SBATCH --nodes=1
#SBATCH --ntasks=4
#SBATCH --time=30

# With exec, the SIGTERM at the time limit reaches chaos, which then saves all it has.
exec "${CHAOS:-chaos}" sweep --resume --out "$1" \
    --shard "${SLURM_ARRAY_TASK_ID:?this needs --array=1-N}/$SLURM_ARRAY_TASK_MAX" "${@:2}"
