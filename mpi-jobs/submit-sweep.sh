#!/usr/bin/env bash
# Submits a sweep as a Slurm job array, and a job that merges its shards:
#   submit-sweep.sh SHARDS DIR [OPTION OF chaos sweep]... [-- PROGRAM ARG...]
# SHARD_OPTIONS holds sbatch's options for each shard, such as "--nodes=2 --ntasks=56".
set -euo pipefail

if [[ $# -lt 3 || ! $1 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: ${0##*/} SHARDS DIR [OPTION]... (--job NAME | -- PROGRAM ARG...)" >&2
    exit 2
fi
here=$(dirname "$(realpath "$0")") shards=$1 directory=$2
read -ra options <<<"${SHARD_OPTIONS:-}"
mkdir -p "$directory"

sweep=$(sbatch --parsable --array="1-$shards" --output="$directory/shard-%a.log" "${options[@]}" \
    "$here/sweep-shard.sbatch" "$directory" "${@:3}")
# A shard that has findings exits 1, and is merged all the same.
merge=$(sbatch --parsable --dependency="afterany:${sweep%;*}" --output="$directory/merge.log" \
    "$here/merge-shards.sbatch" "$directory")
echo "Job ${sweep%;*} sweeps; job ${merge%;*} then writes $directory/report.txt, .json, .xml and .html"
