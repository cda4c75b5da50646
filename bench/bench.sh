#!/usr/bin/env bash
# The timed figures of docs/measurements.md: bench.sh BUILD_DIR
set -euo pipefail

build=$(realpath "$1")
chaos=$build/bin/chaos out=$build/bench
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

plain_launch() {
    LD_LIBRARY_PATH=$build/lib/chaos/ucx UCX_TLS=posix,cma,self mpirun --oversubscribe -np 8 \
        --mca pml ucx --mca opal_common_ucx_tls any --mca opal_common_ucx_devices any \
        --mca oob_tcp_if_include lo --mca btl ^tcp,openib,ofi,uct "$build/libexec/chaos/persistent"
}

plain_rate() {
    local start=$EPOCHREALTIME
    for _ in {1..10}; do plain_launch >/dev/null; done
    jq -n "10 / ($EPOCHREALTIME - $start)"
}

sweep_rate() {
    "$chaos" sweep --np 8 --job persistent --budget 4s --json --out "$out" "$@" | jq '.trials / .seconds'
}

echo "schedules per second at 8 ranks, against a shell loop around mpirun:"
for round in 1 2 3; do
    jq -nr --argjson plain "$(plain_rate)" --argjson loop "$(sweep_rate --seed "$round")" \
        --argjson fresh "$(sweep_rate --seed "$round" --no-loop)" \
        '"  shell loop \($plain * 10 | round / 10)/s; with the loop call x\($loop / $plain | round);" +
         " without x\($fresh / $plain * 100 | round / 100)"'
done

echo "from the last progress to the full report, gdb included:"
for np in 32 224; do
    "$chaos" run --np "$np" --expect hang --json --out "$out" -- "$build/test/hangs" cycle_in_crowd |
        jq -r '"  \(.np) ranks: \(.report_seconds * 10 | round / 10) s, culprits \(.culprits)"'
done
