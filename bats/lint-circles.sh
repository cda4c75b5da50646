#!/usr/bin/env bash
# Refuses a circle of dependency between object files: lint-circles.sh OBJECT...
set -euo pipefail

nm -A -g -P "$@" | awk '
    { sub(/:$/, "", $1) }
    $3 == "U" { used[$1, $2]; next }
    { home[$2] = $1 }
    END {
        for (pair in used) {
            split(pair, part, SUBSEP)
            # A wrapper of a libc function is only passed through.
            if (part[2] in home && home[part[2]] !~ /\/(naps|lookup)\.o$/) print part[1], home[part[2]]
        }
    }' | tsort >/dev/null
