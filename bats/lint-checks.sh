#!/usr/bin/env bash
# Refuses checks that cannot fail a bats test: lint-checks.sh FILE...
# Bash ignores a failure on the left of &&, and after !, unless that is the test's last command.
set -euo pipefail

awk '
    { code = $0 }
    # A condition, a quoted script or a bracketed expression may use them freely.
    quoted { quoted = (gsub(/\047/, "", code) % 2 == 0); next }
    {
        gsub(/"([^"\\]|\\.)*"/, "", code)
        gsub(/\047[^\047]*\047/, "", code)
        quoted = sub(/\047.*/, "", code)
        sub(/(^|[ \t])#.*/, "", code)
        gsub(/\[\[.*\]\]|\(\(.*\)\)|\$\([^)]*\)/, "", code)
    }
    code ~ /^ *(if|elif|while|until) / { next }
    code ~ /&&/ || code ~ /(^|[{;]) *! / {
        printf "%s:%d: a failure here would be ignored; give each check a line of its own\n", FILENAME, FNR
        found = 1
    }
    END { exit found }' "$@"
