#!/usr/bin/env bash
# 8 nodes of 28 ranks, as in the report of the duplicate ATS:
#   sbatch run-224.sbatch [OPTION OF chaos run]... [-- PROGRAM ARG...]
# Submit it from a directory that all nodes share. With no option it injects
# dup_ats, and succeeds if that crashes the job.
#SBATCH --job-name=chaos-224
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=28
#SBATCH --time=15

[ $# -gt 0 ] || set -- --fault dup_ats --expect crash
# With exec, the SIGTERM at the time limit reaches chaos, which then saves all it has.
exec "${CHAOS:-chaos}" run "$@"
