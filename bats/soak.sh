#!/usr/bin/env bash
# The long checks, of which the suites run a slice: soak.sh [legal|alarms|races]...
set -uo pipefail

build=${CHAOS_BUILD:-$(cd "${0%/*}/../build" && pwd)}
chaos=$build/bin/chaos
out=$build/soak
status=0

# Correct jobs under random legal schedules. Each finding needs tracing to a
# bug in results/README.md, or to the injector.
legal() {
    "$chaos" sweep --job all --transport shm,tcp --trials 2000 --no-loop \
        --parallel 2 --no-shrink --out "$out"
    [ $? -le 1 ]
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

# Each planted bug is missed by plain runs and found by a sweep; its fix is clean,
# apart from Open MPI's own hang that the scenario osc_starves_pml shows.
races() {
    local name plain found clean result=0
    for name in $("$build/test/races"); do
        "$chaos" run --np 3 --json --out "$out" -- "$build/test/races" "$name" >"$out/plain.json"
        plain=$("$chaos" replay "$(jq -r .schedule "$out/plain.json")" --repeat 20 --json --out "$out" | jq .reproduced)
        found=$("$chaos" sweep --np 3 --first --no-gdb --json --out "$out" -- "$build/test/races" "$name" |
            jq -r '"\(.findings | length) after \(.trials) trials: \(.findings[0].specs)"')
        clean=$("$chaos" sweep --np 3 --trials 80 --json --out "$out" -- "$build/test/races" "$name" fixed |
            jq '[.findings[] | select(.signature != "hang: blocked_link")] | length')
        echo "$name: plain failures $plain of 20; findings $found; findings when fixed $clean"
        [[ $plain == 0 && $found == 1* && $clean == 0 ]] || result=1
    done
    return "$result"
}

mkdir -p "$out"
[ $# -gt 0 ] || set -- legal alarms races
for part; do
    case $part in
    legal) legal ;;
    alarms) alarms ;;
    races) races ;;
    *) echo "unknown part: $part" >&2 && false ;;
    esac || status=1
done
exit "$status"
