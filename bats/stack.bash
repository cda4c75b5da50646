# Runs a suite, on loopback alone, on the MPI and UCX that VARIANT names: `debian`, or a folder of
# build/stacks. With none, it runs on the instrumented UCX.
# shellcheck shell=bash disable=SC2034,SC2154

use_stack() {
    local prefix=$ROOT/build/stacks/${VARIANT:-} path=$PATH libraries=${LD_LIBRARY_PATH:-} ucx=
    case ${VARIANT:-} in
    '') ;;
    debian) ucx='--ucx system' ;;
    *) libraries=$prefix/lib path=$prefix/bin:$PATH ;;
    esac
    mkdir "$BATS_FILE_TMPDIR/bin"
    # shellcheck disable=SC2016
    printf '#!/bin/bash\nPATH=%q LD_LIBRARY_PATH=%q exec %q %q "$1" %s "${@:2}"\n' "$path" "$libraries" \
        "$ROOT/bats/full/loopback-only.sh" "$CHAOS" "$ucx" >"$BATS_FILE_TMPDIR/bin/chaos"
    chmod +x "$BATS_FILE_TMPDIR/bin/chaos"
    export CHAOS=$BATS_FILE_TMPDIR/bin/chaos
}

[[ ${VARIANT:-} != mpich* ]] || PROGRAMS=$ROOT/build/test-mpich

setup_file() { [ -z "${VARIANT:-}" ] || use_stack; }

# line_of PROGRAM COMMENT: file:line of the call that ends at this comment.
line_of() {
    awk -v mark="/* $2 */" -v name="$1.c" \
        '/(MPI_[A-Z]|shmem_|ucp_)[a-z_]*\(/ { call = NR } index($0, mark) { print name ":" call; found = 1 } END { exit !found }' \
        "$ROOT/bats/programs/$1.c"
}

# marked_line PROGRAM COMMENT: file:line of that comment itself.
marked_line() { echo "$1.c:$(grep -nF "/* $2 */" "$ROOT/bats/programs/$1.c" | cut -d: -f1)"; }
