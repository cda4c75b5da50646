#!/usr/bin/env bash
# Sweeps at each rank count in turn, and stops at the first that has findings.
#   sweep-ranks.sh [OPTION]... [-- PROGRAM ARG...]
# RANKS, BUDGET (for each count) and JOBS (with no program) override the defaults.
set -euo pipefail

job=(--job "${JOBS:-alltoall,collectives}")
[[ " $* " != *" -- "* ]] || job=()
IFS=, read -ra counts <<<"${RANKS:-2,4,8,28,64,224}"

for np in "${counts[@]}"; do
    echo "== $np ranks"
    "${CHAOS:-chaos}" sweep --np "$np" --budget "${BUDGET:-5m}" "${job[@]}" "$@"
done
