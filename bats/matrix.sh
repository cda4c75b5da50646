#!/usr/bin/env bash
# Tries a seeded sample of bats/programs/matrix.c, each wrong program with its correct twin.
#     matrix.sh PROGRAM COUNT SEED CHAOS-ARGUMENTS...
# It prints each miss and each false finding with its report. It fails if there was one, but
# up to 5% may be missed because they fail by themselves: a sweep tries no fault on those.
# LANES=N tries N programs side by side, on the first N cores.
set -uo pipefail

program=$(realpath "$1") count=$2 seed=$3 lanes=${LANES:-1}
shift 3
arguments=("$@")
# The list is the same under every MPI, and this build needs no other's libraries.
list=$(dirname "$0")/../build/test/matrix
source_file=$(realpath "$(dirname "$0")/programs/matrix.c")
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

# try WORD...: leaves the report in `report`, and returns the exit code of chaos.
try() {
    rm -rf chaos-results
    report=$(chaos "${arguments[@]}" --np 2 -- "$program" "$@" 2>&1 </dev/null)
}

names_line() {
    grep -qE "matrix\.c:$(grep -n "/\* $1 \*/" "$source_file" | cut -d: -f1)\b" <<<"$report"
}

run_lane() {
    local words
    # Sweeps in one directory take turns.
    mkdir "$out/$1" && cd "$out/$1" || return
    # Ranks spin unless chaos knows that they share a core.
    ((lanes == 1)) || taskset -cp $(($1 - 1)) "$BASHPID" >/dev/null
    while read -ra words; do
        try "${words[@]}"
        if (($? == 1)) && names_line "${words[0]}" && names_line "${words[1]}"; then
            echo found >>"$out/tally"
        else
            printf 'missed: %s\n%s\n' "${words[*]}" "$report"
            [[ $report != *'does not pass with no fault'* ]] || echo excused >>"$out/tally"
        fi
        if try "${words[@]}" fixed; then
            echo green >>"$out/tally"
        else
            printf 'not green: %s fixed\n%s\n' "${words[*]}" "$report"
        fi
    done < <(split -n "r/$1/$lanes" "$out/sample")
}

"$list" list | awk -v seed="$seed" 'BEGIN { srand(seed) } { print rand(), $0 }' |
    sort -n | head -n "$count" | cut -d' ' -f2- >"$out/sample"
: >"$out/tally"
for lane in $(seq "$lanes"); do run_lane "$lane" & done
wait

total=$(wc -l <"$out/sample") found=$(grep -c found "$out/tally") green=$(grep -c green "$out/tally")
excused=$(grep -c excused "$out/tally")
echo "$found of $total found with both lines; $green of $total twins green"
((total > 0 && found + excused == total && 100 * found >= 95 * total && green == total))
