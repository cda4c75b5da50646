#!/usr/bin/env bash
# Merges the shards under DIR into DIR/report.*: sbatch merge-shards.sbatch DIR
#SBATCH --job-name=chaos-merge
#SBATCH --ntasks=1
#SBATCH --time=5
set -euo pipefail

# Each report exits with the sweep's answer, and so does this job.
answer=0
for format in text:txt json:json junit:xml html:html; do
    "${CHAOS:-chaos}" report "$1" --format "${format%:*}" >"$1/report.${format#*:}" || answer=$?
done
exit "$answer"
