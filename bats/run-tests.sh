#!/usr/bin/env bash
# Runs cmocka programs and bats files, and counts: run-tests.sh TEST...
# A skipped test counts as failed, and so does a program that dies.
set -uo pipefail

log=$(mktemp)
trap 'rm -f "$log"' EXIT
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-900}
unset MAKEFLAGS MAKELEVEL MFLAGS
passed=0 failed=0

for test; do
    echo "# $test"
    if [[ $test == *.bats ]]; then
        bats --tap --print-output-on-failure "$test" </dev/null 2>&1 | tee "$log"
    else
        CMOCKA_MESSAGE_OUTPUT=TAP timeout 300 "$test" </dev/null 2>&1 | tee "$log"
    fi
    status=$?
    skipped=$(grep -ciE '^ok .* # skip' "$log")
    bad=$(($(grep -c '^not ok ' "$log") + skipped))
    ((status == 0 || bad > 0)) || bad=1
    passed=$((passed + $(grep -c '^ok ' "$log") - skipped))
    failed=$((failed + bad))
done

echo "$passed passed, $failed failed"
((failed == 0 && passed > 0))
