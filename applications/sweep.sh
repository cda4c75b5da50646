#!/usr/bin/env bash
# Gives lines of sweeps.txt a default sweep, and prints a table row for each: sweep.sh DIR all|NAME...
# Each sweep's inputs and report stay in DIR/NAME. SWEEP_OPTIONS adds options, such as a --budget.
set -euo pipefail
# shellcheck source=applications/stack.bash
source "${0%/*}/stack.bash"

out=$(realpath -m "$1") table=$ROOT/applications/sweeps.txt
shift
chaos=${CHAOS:-$ROOT/build/bin/chaos}
read -ra options <<<"${SWEEP_OPTIONS:-}"

sweep() {
    local stack inputs line words start input=/dev/null
    read -r _ stack inputs line < <(grep "^$1 " "$table") || { echo "$table has no line for $1" >&2 && exit 2; }
    mapfile -t words < <(xargs printf '%s\n' <<<"$line")
    rm -rf "${out:?}/$1"
    mkdir -p "$out/$1/work"
    cd "$out/$1/work"
    use_application "$stack" "$inputs"
    [ ! -e answers ] || input=answers
    start=$SECONDS
    "${on_stack[@]}" "$chaos" sweep --out .. "${options[@]}" "${words[@]}" <"$input" >../report.txt 2>&1 || true
    { "$chaos" report .. --format json || true; } | jq -r --arg name "$1" --arg seconds $((SECONDS - start)) \
        '"| `\($name)` | \(.answer | sub("_"; " ")) | \(.findings | length) | \(.sites.covered) of \(.sites.total) | \(.trials) | \($seconds) |"'
}

# shellcheck disable=SC2046 # the names have no blanks
[ "$1" != all ] || set -- $(awk '/^[a-z]/ { print $1 }' "$table")
for name; do (sweep "$name"); done
