#!/usr/bin/env bash
# Prints what each scenario does on today's stack, whose mpirun is first in PATH: scenarios.sh CHAOS
set -euo pipefail

chaos=$1 out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

cat <<'END'

## Scenarios on UCX 1.22

This is conda-forge's unmodified build, under Open MPI 5.0. `seen` is the result of the command, with
`--ucx system`. The states and their reasons are read from the source, and kept in `today.txt`.

| scenario | state | seen | command |
|---|---|---|---|
END
grep -v '^#' "${0%/*}/today.txt" | while IFS='|' read -r name state why command; do
    read -ra words <<<"${command:-run --scenario $name}"
    seen=$("$chaos" "${words[0]}" --ucx system --no-gdb --timeout 60s --json --out "$out" "${words[@]:1}" </dev/null 2>/dev/null |
        jq -r '.verdict // .findings[0].verdict // empty') || true
    echo "| \`$name\` | $state${why:+: $why} | ${seen:-n/a} | \`chaos ${words[*]}\` |"
done
