#!/usr/bin/env bats
# Sessions, persistent collectives and partitions, under the MPI 4 library that VARIANT names.
# shellcheck disable=SC2154

load ../suite
load ../stack

PROGRAM=$BATS_FILE_TMPDIR/mpi4

setup_file() {
    use_stack
    OMPI_CC=cc MPICH_CC=cc "$ROOT/build/stacks/$VARIANT/bin/mpicc" -g "$ROOT/bats/programs/mpi4.c" -o "$PROGRAM"
}

# is_caught SPEC VERDICT CASE COMMENT: the report names the line with this comment; the fixed form passes.
is_caught() {
    control --np 2 -- "$PROGRAM" "$3" || return
    quick_run --np 2 --fault "$1" -- "$PROGRAM" "$3" fixed
    assert_verdict pass || return
    quick_run --np 2 --fault "$1" -- "$PROGRAM" "$3"
    assert_chaos ".verdict == \"$2\" and .bug" || return
    assert_explanation "at $(line_of mpi4 "$4")"
}

@test "a receive is read early" { is_caught late_data error reads_early 'session read early'; }
@test "a persistent reduction is refilled" { is_caught audit_mpi corrupt refills_reduction 'reduction refilled'; }
@test "a partition is refilled" { is_caught audit_mpi corrupt refills_part 'part refilled'; }
@test "a partition is read early" { is_caught late_data error reads_part_early 'part read early'; }
