#!/usr/bin/env bash
# Tries a seeded sample of bats/programs/matrix.c, each wrong program with its correct twin.
#     matrix.sh PROGRAM COUNT SEED CHAOS-ARGUMENTS...
# It prints each miss and each false finding, and fails if there was one.
set -uo pipefail

program=$1 count=$2 seed=$3
shift 3
# The list is the same under every MPI, and this build needs no other's libraries.
list=$(dirname "$0")/../build/test/matrix
source_file=$(dirname "$0")/programs/matrix.c
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
found=0 green=0 total=0

names_line() {
    grep -qE "matrix\.c:$(grep -n "/\* $1 \*/" "$source_file" | cut -d: -f1)\b" "$out/report"
}

while read -ra words; do
    total=$((total + 1))
    chaos "$@" --np 2 --out "$out/$total" -- "$program" "${words[@]}" >"$out/report" 2>&1 </dev/null
    if (($? == 1)) && names_line "${words[0]}" && names_line "${words[1]}"; then
        found=$((found + 1))
    else
        echo "missed: ${words[*]}: $(grep -m1 -E '^(corrupt|crash|hang|error|pass|untested)' "$out/report")"
    fi
    if chaos "$@" --np 2 --out "$out/$total.fixed" -- "$program" "${words[@]}" fixed >"$out/report" 2>&1 </dev/null; then
        green=$((green + 1))
    else
        echo "not green: ${words[*]} fixed: $(grep -m1 -E '(corrupt|crash|hang|error|untested|cannot tell)' "$out/report")"
    fi
done < <("$list" list | awk -v seed="$seed" 'BEGIN { srand(seed) } { print rand(), $0 }' |
    sort -n | head -n "$count" | cut -d' ' -f2-)

echo "$found of $total found with both lines; $green of $total twins green"
((total > 0 && found == total && green == total))
