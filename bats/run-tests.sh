#!/usr/bin/env bash
# Runs cmocka programs and bats files, and counts: run-tests.sh [TEST]... [--alone TEST...]
# They run side by side, one for each core; those after --alone have the machine to themselves.
# FILE.bats:WORD runs with VARIANT=WORD; the word `guest` runs it in the Soft-RoCE guest.
# FILE.bats:WORD:TAGS runs only its tests with these tags.
# TEST_TAGS picks tests by their bats tags, as in `!long`.
# A skipped test counts as failed, and so does a program that dies.
set -uo pipefail

TESTS_ROOT=$(realpath "${0%/*}/..")
TESTS_LOGS=$(mktemp -d)
trap 'rm -rf "$TESTS_LOGS"' EXIT
export TESTS_ROOT TESTS_LOGS BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-900}
unset MAKEFLAGS MAKELEVEL MFLAGS

run_file() {
    local bats=(bats --tap --timing --print-output-on-failure ${TEST_TAGS:+--filter-tags "$TEST_TAGS"})
    local guest=$TESTS_ROOT/build/guest
    export -fn run_file run_logged run_buffered # or they would reach every job's environment
    case $1 in
    *.bats) "${bats[@]}" "$1" ;;
    *.bats:guest)
        "$TESTS_ROOT/bats/full/guest.sh" "$guest" "$guest/work" \
            "${bats[@]}" "$(realpath "${1%:*}")" | sed -u 's/\r$//'
        ;;
    *.bats:*:*) TEST_TAGS=${1##*:} run_file "${1%:*}" ;;
    *.bats:*) VARIANT=${1##*:} "${bats[@]}" "${1%:*}" ;;
    *) CMOCKA_MESSAGE_OUTPUT=TAP timeout 300 "$1" ;;
    esac
}

run_logged() {
    local log
    log=$(mktemp -p "$TESTS_LOGS") || return
    echo "# $1"
    run_file "$1" </dev/null 2>&1 | tee "$log" || grep -q '^not ok ' "$log" ||
        printf '\nnot ok - %s died\n' "$1" | tee -a "$log"
}

# Prints a file's lines together, so that neighbours do not mix.
run_buffered() {
    local output
    output=$(run_logged "$1") && flock "$TESTS_LOGS" cat <<<"$output"
}

count() { find "$TESTS_LOGS" -type f -exec cat {} + | grep -acE "$@"; }

together=()
while (($# > 0)) && [ "$1" != --alone ]; do
    together+=("$1")
    shift
done

unfinished=0
if ((${#together[@]} > 0)); then
    # Not `&`, whose processes would ignore Ctrl-C.
    export -f run_file run_logged run_buffered
    printf '%s\0' "${together[@]}" |
        xargs -0 -n1 -P"$(nproc)" bash -o pipefail -c 'run_buffered "$@"' bash || unfinished=1
fi
for test in "${@:2}"; do
    run_logged "$test" || unfinished=1
done

skipped=$(count -i '^ok .* # skip')
passed=$(($(count '^ok ') - skipped))
failed=$(($(count '^not ok ') + skipped + unfinished))
echo "$passed passed, $failed failed"
((failed == 0 && passed > 0))
