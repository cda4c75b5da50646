# Helpers for bats suites that use chaos. They need jq.
#
#     load "$(pkg-config --variable=batslib chaos)"
#
# CHAOS names the command, and CHAOS_OUT the folder for results. By default
# they are `chaos` on PATH and a folder that bats removes.
# shellcheck shell=bash

# Runs `chaos SUBCOMMAND ARG...`. Whatever the verdict, it succeeds, and leaves
# the exit code in $chaos_status and the document in $chaos_json.
chaos_command() {
    local subcommand=$1
    shift
    chaos_status=0
    # A job that kept descriptor 3 open would make bats wait for it.
    chaos_json=$("${CHAOS:-chaos}" "$subcommand" --json \
        --out "${CHAOS_OUT:-$BATS_TEST_TMPDIR/chaos-results}" "$@" </dev/null 3>&-) ||
        chaos_status=$?
}

chaos_run() { chaos_command run "$@"; }
chaos_replay() { chaos_command replay "$@"; }
chaos_sweep() { chaos_command sweep "$@"; }

# Prints a jq filter's value for the last document: chaos_get .signature
chaos_get() { jq -r "$@" <<<"$chaos_json"; }

chaos_fail() {
    echo "$1 (chaos exited with $chaos_status)" >&2
    chaos_get '.explanation // .untested // empty, (.findings[]? | .signature, .schedule), .dir // empty' >&2
    return 1
}

# assert_chaos [JQ_OPTION]... FILTER: the filter is true of the last document.
assert_chaos() {
    [ "$(chaos_get "$@")" = true ] || chaos_fail "not true: ${*: -1}"
}

# Takes one verdict, or several parted by '|'.
assert_verdict() {
    [[ "|$1|" == *"|$(chaos_get .verdict)|"* ]] ||
        chaos_fail "expected the verdict $1, not $(chaos_get .verdict)"
}

assert_fired() { assert_chaos '.fired > 0 and all(.faults[]; .fired > 0)'; }

# assert_culprits 2,5
assert_culprits() { assert_chaos ".culprits == [$1]"; }

# Some stack has each of these functions. MPI_Send also matches PMPI_Send.
assert_frame() {
    local name
    for name; do
        chaos_get '.stacks[].frames[]' | grep -qxF -e "$name" -e "P$name" ||
            chaos_fail "no frame $name in: $(chaos_get '[.stacks[].frames[]] | unique | join(" ")')" || return
    done
}

assert_explanation() {
    [[ $(chaos_get .explanation) == *"$1"* ]] || chaos_fail "the explanation lacks: $1"
}

assert_no_findings() { assert_chaos '.trials > 0 and .findings == []'; }
