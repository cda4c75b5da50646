#!/usr/bin/env bash
# Refuses a circle of dependency: lint-circles.sh files|folders OBJECT...
set -euo pipefail

{
    nm -A -D -P --defined-only --without-symbol-versions "$(cc -print-file-name=libc.so.6)"
    nm -A -g -P "${@:2}"
} | awk -v unit="$1" '
    { sub(/:$/, "", $1) }
    # A wrapper of a libc function is only passed through.
    $1 ~ /\/libc\.so\.6$/ { in_libc[$2]; next }
    $2 in in_libc { next }
    unit == "folders" { sub(/\/[^\/]*$/, "", $1) }
    $3 == "U" { used[$1, $2]; next }
    { home[$2] = $1 }
    END {
        for (pair in used) {
            split(pair, part, SUBSEP)
            if (part[2] in home) print part[1], home[part[2]]
        }
    }' | tsort >/dev/null
