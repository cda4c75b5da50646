#!/usr/bin/env bats
# Sessions, persistent collectives, partitions and Fortran, under the MPI 4 library that VARIANT names.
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

@test "Fortran: a hang, an unbuffered send and a receive that is read early" {
    local stack=$ROOT/build/stacks/$VARIANT
    OMPI_FC=gfortran MPICH_FC=gfortran "$stack/bin/mpifort" -g -Wl,-rpath-link,"$stack/lib" \
        "$ROOT/bats/programs/fortran_header.f90" -o fortran
    quick_run --np 2 --fault unbuffered_send --fault late_data -- ./fortran
    assert_verdict pass
    quick_run --np 2 -- ./fortran tags
    assert_verdict hang
    assert_explanation "tag 8"
    assert_explanation "fortran_header.f90:18"
    control --np 2 -- ./fortran sends
    quick_run --np 2 --fault unbuffered_send -- ./fortran sends
    assert_verdict hang
    assert_explanation "at fortran_header.f90:14"
    control --np 2 -- ./fortran reads
    quick_run --np 2 --fault late_data -- ./fortran reads
    assert_verdict error
    assert_explanation "at fortran_header.f90:15"
}
