#!/usr/bin/env bats
# Call sites in a library, in Fortran, in Python and in a program on UCP.
# shellcheck disable=SC2154,SC2016

load ../suite

# A library whose exchange needs buffering, and two programs that call it.
build_programs() {
    cat >>halo.c <<'END'
#include <mpi.h>
void exchange(int rank)
{
    MPI_Send(0, 0, MPI_BYTE, rank ^ 1, 0, MPI_COMM_WORLD);
    MPI_Recv(0, 0, MPI_BYTE, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
END
    cat >heat.c <<'END'
#include <mpi.h>
void exchange(int rank);
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &argc);
    exchange(argc);
    return MPI_Finalize();
}
END
    mpicc "$@" -shared -fPIC halo.c -o libhalo.so
    mpicc -g heat.c -L. -lhalo -Wl,-rpath,"$PWD" -o heat
    cp heat wave
}

@test "a library's bug is one finding across a suite, with the user's line above it" {
    build_programs -g
    printf '%s\n' 'mpirun -np 2 ./heat; first=$?' 'mpirun -np 2 ./wave && exit $first' >suite.sh
    chaos_sweep --no-gdb --no-shrink --hang-timeout 500ms --fault unbuffered_send --trials 2 -- sh suite.sh
    assert_chaos '[.findings[] | .signature, .site.place, .site.origin] ==
        ["hang: deadlock in MPI_Send, from exchange (halo.c)", "halo.c:4", "heat.c:7"]'
}

@test "a signature outlasts an edit elsewhere in the file" {
    printf '%s\n' 'int added(void)' '{' 'return 1;' '}' >halo.c
    build_programs -g
    control --np 2 -- ./heat
    quick_run --np 2 --fault unbuffered_send -- ./heat
    assert_chaos '.signature == "hang: deadlock in MPI_Send, from exchange (halo.c)" and .site.place == "halo.c:8"'
}

@test "stripped code is named by its module and offset, which site= takes" {
    build_programs -s
    quick_run --np 2 --fault unbuffered_send -- ./heat
    assert_chaos '.explanation | test("the call: MPI_Send at libhalo.so\\+0x[0-9a-f]+ \\(exchange\\), called from heat.c:7")'
    quick_run --np 2 --fault "unbuffered_send:site=$(chaos_get .site.place)" -- ./heat
    assert_verdict hang
}

@test "under mpi4py a site is a line of Python" {
    cat >job.py <<'END'
from mpi4py import MPI
world = MPI.COMM_WORLD
if world.rank == 0: world.Send(b"a", 1)
else: world.Recv(bytearray(1), 0)
world.Send(b"a", world.rank ^ 1)
world.Recv(bytearray(1), world.rank ^ 1)
END
    chaos_sweep --np 2 --no-gdb --no-shrink --hang-timeout 500ms --fault unbuffered_send --trials 2 -- /usr/bin/python3 job.py
    assert_chaos '[.findings[] | .site.place, .specs[0]] == ["job.py:5", "unbuffered_send:site=job.py:5"]'
    assert_chaos '[.sites.rows[].place] == ["job.py:3", "job.py:5"]'
}

@test "the sites of Fortran and of UCP are the program's lines" {
    chaos_sweep --np 2 --fault resume_late --trials 2 --no-shrink --no-gdb -- "$PROGRAMS/fortran_files"
    assert_chaos '.sites.total > 0 and all(.sites.rows[]; .place | startswith("fortran_files.f90:"))'
    chaos_sweep --job ucp_flush --fault arrive_late --trials 3
    assert_exit 0
    assert_chaos 'any(.sites.rows[]; .call == "ucp_get_nbx" and .covered and (.place | startswith("ucp_flush.c:")))'
}

@test "SARIF annotates the user's line above a library that has no lines" {
    build_programs
    quick_run --np 2 --fault unbuffered_send -- ./heat
    run -1 chaos report "$(chaos_get .dir)" --format sarif
    jq -e '.runs[0].results[0].locations[0].physicalLocation | .artifactLocation.uri == "heat.c" and .region.startLine == 7' <<<"$output"
}
