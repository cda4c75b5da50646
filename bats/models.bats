#!/usr/bin/env bats
# OpenSHMEM, and processes that join a job.
# shellcheck disable=SC2154

load suite
load stack

# hangs PROGRAM CASE [OPTION]...: and its fixed form does not.
hangs() {
    control "${@:3}" -- "$PROGRAMS/$1" "$2" fixed || return
    quick_run "${@:3}" -- "$PROGRAMS/$1" "$2"
    assert_verdict hang
}

@test "an OpenSHMEM hang names the PE, the call and the line" {
    hangs shmem signals_wrong_pe --np 2
    assert_chaos '.culprits == [1] and .waits[0].op == "shmem_long_wait_until"'
    assert_explanation "PE 1  shmem_long_wait_until, waits for the write of another PE     $(line_of shmem 'the wait')"
}

@test "a PE that spins on an atomic, and one that keeps a lock" {
    hangs shmem spins_on_fetch
    assert_chaos '.culprits == [1] and .waits[0].op == "shmem_long_atomic_fetch"'
    hangs shmem keeps_lock
    assert_chaos '.cause == "lock_deadlock" and any(.culprits[]; . == 0)'
}

@test "a barrier completes a put that names the default context" {
    quick_run --fault audit_mpi --fault watch_memory -- oshrun -n 2 "$PROGRAMS/shmem" passes_values
    assert_verdict pass
}

@test "values of every type pass through, under oshrun, also in puts that are held" {
    control -- oshrun -n 2 "$PROGRAMS/shmem" passes_values
    quick_run --fault late_put --fault leave_late:rank=1 -- oshrun -n 2 "$PROGRAMS/shmem" passes_values
    assert_verdict pass
    assert_fired
}

# bats test_tags=long
@test "a sweep finds a missing shmem_fence" {
    chaos_sweep --first --trials 4 --no-shrink --no-gdb -- "$PROGRAMS/shmem" lacks_fence
    assert_chaos '.findings[0] | (.specs[0] | startswith("late_put")) and (.explanation | test("shmem.c:.*shmem_fence"; "p"))'
    chaos_sweep --trials 6 -- "$PROGRAMS/shmem" lacks_fence fixed
    assert_no_findings
}

@test "late_put shows a missing shmem_fence also to a target that comes late" {
    local late=(--fault pause:rank=1:at=lacks_fence:for=20ms -- "$PROGRAMS/shmem" lacks_fence)
    control "${late[@]}"
    quick_run --fault late_put "${late[@]}"
    assert_verdict error
    # The flag's put is not held, and passes that of the data.
    quick_run --fault late_put:times=1 "${late[@]}"
    assert_verdict error
}

@test "spawned children are watched, named and given faults" {
    hangs joins sends_to_wrong_child --np 1
    assert_chaos '.np == 3 and .culprits == [2] and .waits[0].peer == 0'
    assert_explanation "ranks 1-2 are spawned"
    quick_run --np 1 --processes 3 --fault 'delay_msg rank=1 peer=0' -- "$PROGRAMS/joins" sends_to_wrong_child fixed
    assert_verdict pass
    assert_fired
}

@test "a parent that disconnects alone waits for its child" {
    hangs joins disconnects_alone --np 1
    assert_chaos '([.waits[].op] | sort) == ["MPI_Comm_disconnect", "MPI_Recv"]'
}

@test "jobs that connect and accept know each other's ranks" {
    hangs joins connects_with_wrong_tag --np 1
    assert_explanation "near miss: rank 1 sent tag 2"
}

@test "OpenSHMEM: a load races with a put, and a put that does not block owns its buffer" {
    is_caught watch_memory corrupt "$PROGRAMS/shmem" reads_unquiet_put unquiet
    assert_explanation "$(marked_line shmem 'early load')"
    is_caught watch_memory corrupt "$PROGRAMS/shmem" refills_put 'not blocking'
    quick_run --np 2 --fault watch_memory --fault audit_mpi -- "$PROGRAMS/shmem" lacks_fence fixed
    assert_verdict pass
}
