#!/usr/bin/env bats
# Hangs in every way to wait, told in the user's own terms.

load suite
load stack

# waits CASE CAUSE CULPRITS
waits() {
    control --np 4 -- "$PROGRAMS/waits" "$1" fixed || return
    quick_run --np 4 -- "$PROGRAMS/waits" "$1"
    assert_chaos ".verdict == \"hang\" and .cause == \"$2\" and .culprits == [$3] and .guess == null"
}

@test "a wait on hundreds of requests, with the line that posted them" {
    waits many_requests deadlock 2,3
    assert_explanation "posted at $(line_of waits 'posts the receives')"
}

@test "the last of hundreds of communicators" { waits many_communicators deadlock 2,3; }
@test "a communicator from MPI_Comm_idup" { waits posted_duplicate deadlock 2,3; }
@test "a neighbourhood whose edges disagree" { waits wrong_neighbour unmatched_receive 3; }
@test "a loop that sleeps between its tests" { waits sleeps_between_tests unmatched_receive 1; }
@test "a loop that yields between its tests" { waits yields_between_tests unmatched_receive 1; }
@test "a deadlock beside a heartbeat thread" { waits beside_heartbeat deadlock 2,3; }

@test "a non-blocking collective is skipped, and both calls are named" {
    waits skips_posted_collective skipped_collective 1
    assert_chaos '.explanation | test("MPI_Ibarrier .waits.c:[0-9]+. instead of MPI_Iallreduce .waits.c")'
}

@test "a collective write is skipped" {
    waits skips_collective_write skipped_collective 3
    assert_chaos '.explanation | test("MPI_File_close.* instead of MPI_File_write_at_all")'
}

@test "the holder of a window's lock is named" {
    waits keeps_lock lock_deadlock 1,3
    assert_explanation "holds"
}

@test "C++ names are demangled" {
    control -- "$PROGRAMS/cxx_hang" fixed
    quick_run -- "$PROGRAMS/cxx_hang"
    assert_chaos 'any(.stacks[].frames[]; startswith("solver::Halo<double>::receive"))'
    assert_explanation cxx_hang.cc:10
}

@test "an MPI that is opened at run time" {
    control -- "$PROGRAMS/loads_mpi" fixed
    quick_run -- "$PROGRAMS/loads_mpi"
    assert_explanation "near miss: rank 0 sent tag 1"
    assert_explanation loads_mpi.c:
}

@test "the last words of a rank that left are shown, with one command to go on with" {
    run -1 chaos run --np 4 --no-gdb --hang-timeout 500ms -- "$PROGRAMS/reported" returns_error_alone </dev/null 3>&-
    assert_line --index 0 --regexp '^hang: .*rank 0'
    assert_line '  | tuning failed: the cutoff is too large'
    assert_line --regexp '^next: chaos replay .* --hold$'
    ((${#lines[@]} <= 24))
}
