#!/usr/bin/env bats
# Hangs from public bug reports, and those of Python programs.

load ../suite
load ../stack

# reported CASE CULPRITS TEXT
reported() {
    quick_run --np 4 -- "$PROGRAMS/reported" "$1"
    assert_chaos ".verdict == \"hang\" and .culprits == [$2]" || return
    assert_explanation reported.c: || return
    assert_explanation "$3"
}

@test "the root closes a file after an error" { reported closes_on_error 0 "skipped the MPI_Bcast"; }
@test "the root skips its broadcast" { reported root_skips_broadcast 0 "instead of MPI_Bcast"; }
@test "a rank picks another communicator" { reported picks_other_communicator 3 "another communicator"; }
@test "rank 0 returns an error alone" { reported returns_error_alone 0 "tuning failed"; }
@test "only rank 0 sums" { reported sums_on_rank_0 0 "instead of MPI_Allgather"; }
@test "a rank never splits" { reported never_splits 2 "skipped the MPI_Comm_split"; }
@test "a rank blocks with a task in its queue" { reported blocks_with_queued_task 0 "rank 1 is in MPI_Barrier"; }
@test "a rank breaks out of its loop" { reported breaks_early 1 "instead of MPI_Allreduce"; }
@test "a library uses the world" { reported library_uses_world 3 "the MPI_Barrier that others wait in"; }
@test "the root scatters too little" { reported scatters_too_little 2 "counts"; }
@test "windows are freed out of order" { reported frees_windows_out_of_order 2 "another communicator"; }

@test "a Python program gets its own line, and the traceback of the rank that left" {
    cat >job.py <<'END'
from mpi4py import MPI
import sys
if MPI.COMM_WORLD.rank == 1 and len(sys.argv) == 1:
    sys.exit("ValueError: no mesh")
MPI.COMM_WORLD.allreduce(1)
END
    control --np 3 -- /usr/bin/python3 job.py fixed
    quick_run --np 3 -- /usr/bin/python3 job.py
    assert_chaos '.verdict == "hang" and .culprits == [1]'
    assert_explanation "ValueError: no mesh"
    assert_explanation "job.py:5"
}
