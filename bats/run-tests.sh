#!/usr/bin/env bash
# Runs cmocka programs and bats files, and counts: run-tests.sh TEST...
# FILE.bats:WORD runs with VARIANT=WORD; the word `guest` runs it in the Soft-RoCE guest.
# A skipped test counts as failed, and so does a program that dies.
set -uo pipefail

root=$(realpath "${0%/*}/..")
log=$(mktemp)
trap 'rm -f "$log"' EXIT
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-900}
unset MAKEFLAGS MAKELEVEL MFLAGS
bats=(bats --tap --print-output-on-failure)
passed=0 failed=0

run() {
    case $1 in
    *.bats) "${bats[@]}" "$1" ;;
    *.bats:guest)
        "$root/bats/full/guest.sh" "$root/build/guest" "$root/build/guest/work" \
            "${bats[@]}" "$(realpath "${1%:*}")" | sed -u 's/\r$//'
        ;;
    *.bats:*) VARIANT=${1##*:} "${bats[@]}" "${1%:*}" ;;
    *) CMOCKA_MESSAGE_OUTPUT=TAP timeout 300 "$1" ;;
    esac
}

for test; do
    echo "# $test"
    run "$test" </dev/null 2>&1 | tee "$log"
    status=$?
    skipped=$(grep -ciE '^ok .* # skip' "$log")
    bad=$(($(grep -c '^not ok ' "$log") + skipped))
    ((status == 0 || bad > 0)) || bad=1
    passed=$((passed + $(grep -c '^ok ' "$log") - skipped))
    failed=$((failed + bad))
done

echo "$passed passed, $failed failed"
((failed == 0 && passed > 0))
