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

@test "a receive is read early" { is_caught late_data error "$PROGRAM" reads_early 'session read early'; }
@test "a persistent reduction is refilled" { is_caught audit_mpi corrupt "$PROGRAM" refills_reduction 'reduction refilled'; }
@test "a partition is refilled" { is_caught audit_mpi corrupt "$PROGRAM" refills_part 'part refilled'; }
@test "a partition is read early" { is_caught late_data error "$PROGRAM" reads_part_early 'part read early'; }
