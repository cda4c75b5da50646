#!/usr/bin/env bash
# The long checks, of which the suites run a slice: soak.sh [legal|alarms|races|matrix|stand-in]...
set -uo pipefail

build=${CHAOS_BUILD:-$(cd "${0%/*}/../build" && pwd)}
chaos=$build/bin/chaos
out=$build/soak
status=0

# Correct jobs under random legal schedules show only the stack's known bugs.
legal() {
    "$chaos" sweep --job all --transport shm,tcp --trials 2000 --no-loop \
        --parallel 2 --no-shrink --ignore known --out "$out"
}

# No slow job may be called hung.
alarms() {
    local cases index verdicts
    mapfile -t cases < <("$build/test/slow")
    verdicts=$(for ((index = 0; index < 200; index++)); do
        echo --np $((2 + index % 5 * 3)) --transport "$( ((index % 3)) && echo shm || echo tcp)" \
            -- "$build/test/slow" "${cases[index % ${#cases[@]}]}" 2600
    done | xargs -L1 -P4 "$chaos" run --no-gdb --json --out "$out" | jq -r .verdict | sort | uniq -c)
    echo "$verdicts"
    [ "$(xargs <<<"$verdicts")" = "200 pass" ]
}

# Each planted bug is missed by plain runs and found by a sweep; its fix is clean, apart from the
# stack's known bugs.
races() {
    local name plain found clean result=0
    for name in $("$build/test/races"); do
        "$chaos" run --np 3 --json --out "$out" -- "$build/test/races" "$name" >"$out/plain.json"
        plain=$("$chaos" replay "$(jq -r .schedule "$out/plain.json")" --repeat 20 --json --out "$out" | jq .reproduced)
        found=$("$chaos" sweep --np 3 --first --no-gdb --json --out "$out" -- "$build/test/races" "$name" |
            jq -r '"\(.findings | length) after \(.trials) trials: \(.findings[0].specs)"')
        clean=$("$chaos" sweep --np 3 --trials 80 --json --out "$out" -- "$build/test/races" "$name" fixed |
            jq '[.findings[] | select(.known | not)] | length')
        echo "$name: plain failures $plain of 20; findings $found; findings when fixed $clean"
        [[ $plain == 0 && $found == 1* && $clean == 0 ]] || result=1
    done
    return "$result"
}

# The whole matrix, under each MPI. UCX 1.22's usual memory hooks take 0.35 s of each launch.
matrix() {
    local row stack result=0
    for row in test:debian test:openmpi-5.0+ucx-1.22 test-mpich:mpich-5.0+ucx-1.22; do
        stack=$build/stacks/${row#*:}
        echo "matrix on ${row#*:}"
        PATH=$build/bin:$stack/bin:$PATH LD_LIBRARY_PATH=$stack/lib LANES=$(nproc) UCX_MEM_MMAP_HOOK_MODE=reloc \
            "${0%/*}/full/loopback-only.sh" "${0%/*}/matrix.sh" "$build/${row%:*}/matrix" 1000 1 \
            sweep --first --no-shrink --no-gdb --trials 9 || result=1
    done
    return "$result"
}

# No test that runs `chaos` passes when every answer is wrong.
stand_in() {
    local survivors
    mkdir -p "$out/stand-in"
    printf '#!/bin/sh\necho %q\nexit 3\n' \
        '{"verdict":"wrong","fired":1,"faults":[{"fired":1}],"findings":[{}],"culprits":[99]}' >"$out/stand-in/chaos"
    chmod +x "$out/stand-in/chaos"
    survivors=$(CHAOS=$out/stand-in/chaos WAIT_SECONDS=1 BATS_TEST_TIMEOUT=10 "${0%/*}/run-tests.sh" "${0%/*}"/*.bats | grep '^ok ')
    echo "passed against the stand-in: ${survivors:-none}"
}

mkdir -p "$out"
[ $# -gt 0 ] || set -- legal alarms races matrix
for part; do
    case $part in
    legal) legal ;;
    alarms) alarms ;;
    races) races ;;
    matrix) matrix ;;
    stand-in) stand_in ;;
    *) echo "unknown part: $part" >&2 && false ;;
    esac || status=1
done
exit "$status"
