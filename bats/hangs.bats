#!/usr/bin/env bats
# Planted hangs: the verdict, the cause and the culprits of each.

load suite

# hangs CASE NP TRANSPORT CAUSE CULPRITS
hangs() {
    control --np "$2" --transport "$3" -- "$PROGRAMS/hangs" healthy
    quick_run --np "$2" --transport "$3" -- "$PROGRAMS/hangs" "$1"
    is_hang "$4" "$5"
    assert_chaos .bug
}

# injected SPEC NP TRANSPORT CAUSE CULPRITS
injected() {
    control --np "$2" --transport "$3" -- "$PROGRAMS/hangs" healthy
    quick_run --fault "$1" --np "$2" --transport "$3" -- "$PROGRAMS/hangs" healthy
    is_hang "$4" "$5"
}

is_hang() {
    assert_verdict hang
    assert_chaos ".cause == \"$1\""
    assert_culprits "$2"
}

@test "two ranks receive from each other" { hangs both_receive 2 shm deadlock 0,1; }
@test "two ranks send to each other" { hangs both_send 2 tcp deadlock 0,1; }
@test "a ring of synchronous sends" { hangs synchronous_ring 4 shm deadlock 0,1,2,3; }
@test "a cycle, with a crowd behind it" { hangs cycle_in_crowd 32 shm deadlock 2,5; }
@test "a large message with the wrong tag" { hangs wrong_tag_large 4 tcp unmatched_receive 1; }
@test "a wildcard that nobody answers" { hangs nobody_sends 4 tcp unmatched_receive 0; }
@test "a send that nobody receives" { hangs nobody_receives 4 shm unmatched_send 1; }
@test "a chain of receives" { hangs chain 4 shm unmatched_receive 2; }
@test "a rank skips a barrier" { hangs skips_barrier 4 shm skipped_collective 3; }
@test "a rank enters another collective" { hangs other_collective 4 tcp skipped_collective 2; }
@test "a cycle in a split communicator" { hangs cycle_in_half 8 shm deadlock 5,7; }
@test "a rank skips a collective of its half" { hangs skips_in_half 8 tcp skipped_collective 4; }
@test "a rank skips a collective, and frees its communicator" { hangs skips_and_frees 8 shm skipped_collective 4; assert_chaos '.guess == null'; }

@test "the cause is a guess when a member no longer remembers the communicator" {
    control --np 8 --transport shm -- "$PROGRAMS/hangs" healthy
    quick_run --np 8 --transport shm -- "$PROGRAMS/hangs" skips_and_forgets
    assert_chaos '.verdict == "hang" and (.guess | contains("the members of a communicator"))'
}

@test "a rank frees a communicator on which another awaits its message" { hangs frees_before_sending 4 shm exited_early 0,2; }
@test "a cycle over an intercommunicator" { hangs cycle_across_halves 8 shm deadlock 0,1; }
@test "two communicators in different orders" { hangs barriers_out_of_order 2 shm deadlock 0,1; }
@test "a rank finalizes early" { hangs finalizes_early 4 shm exited_early 2; }
@test "a cycle of RMA locks" { hangs lock_cycle 4 shm lock_deadlock 0,1; }
@test "a cycle of RMA locks, spinning over tcp" { hangs lock_cycle 4 tcp lock_deadlock 0,1; }
@test "an RMA lock held into a barrier" { hangs lock_held_in_barrier 4 shm lock_deadlock 0,1; }
@test "a spin on compare-and-swap" { hangs spins_on_atomic 2 shm deadlock 1; }
@test "a rank skips a fence" { hangs skips_fence 4 shm skipped_collective 1; }
@test "a tight loop on MPI_Test" { hangs test_loop 4 shm unmatched_receive 1; assert_chaos '.notes[0] | test("loops on MPI_Test")'; }
@test "tight loops on MPI_Iprobe" { hangs iprobe_loop 4 tcp deadlock 0,1; }
@test "threads receive while the main one joins" { hangs threads_receive 2 shm deadlock 0,1; }
@test "a rank blocks on its own mutex" { hangs own_mutex 4 shm blocked_rank 2; }
@test "a rank is stopped" { hangs stops_itself 4 tcp stopped_rank 1; }

@test "the wrong tag, with its near miss" {
    hangs wrong_tag 4 shm unmatched_receive 1
    assert_explanation "from rank 2, tag 8"
    assert_explanation "near miss: rank 2 sent tag 7 (8 B)"
    assert_chaos 'any(.pending[]; .rank == 1 and .op == "unexpected message" and .peer == 2 and .tag == 7)'
}

@test "the wrong communicator" {
    hangs wrong_communicator 4 shm unmatched_receive 1
    assert_explanation "on another communicator"
}

@test "one of many requests is never matched" {
    hangs one_of_many_requests 4 shm unmatched_receive 1
    assert_chaos '[.waits[] | select(.rank == 1) | [.op, .peer, .tag]] == [["MPI_Waitall", 0, 6]]'
}

@test "a Fortran program" {
    control --np 3 -- "$PROGRAMS/fortran_hang" agree
    quick_run --np 3 -- "$PROGRAMS/fortran_hang"
    is_hang unmatched_receive 1
    assert_explanation "fortran_hang.f90:11"
}

@test "Fortran 2008 reads as Fortran, and its sends can be unbuffered" {
    control -- "$PROGRAMS/fortran_assumes"
    quick_run --fault unbuffered_send -- "$PROGRAMS/fortran_assumes"
    is_hang deadlock 0,1
    assert_frame halo::exchange
    assert_explanation "MPI_Send of rank 0, at fortran_assumes.f90:14"
}

@test "a lost ATS is explained in full" {
    injected drop_ats:nth=1 8 shm lost_message 7
    assert_explanation "rank 7  MPI_Send, 4 MiB to rank 0, tag 7, waits for the ATS     cases.h:"
    assert_explanation "rank 0 sent it at "
    assert_explanation "drop_ats (nth=1) dropped it"
    assert_explanation "6 ranks wait behind rank 7 in MPI_Barrier: 1-6"
    assert_chaos '.waits[0] | [.rank, .op, .peer, .tag, .bytes, .awaiting] == [7, "MPI_Send", 0, 7, 4194304, "ATS"]'
}

@test "a lost RTS" { injected drop_msg:msg=rts 4 tcp lost_message 0; }
@test "a lost RTR" { injected drop_msg:msg=rtr 4 tcp lost_message 3; }
@test "a lost eager message" { injected drop_msg:msg=eager:size=8:rank=3:peer=0 4 shm lost_message 0; }
@test "a lost completion" { injected drop_completion:nth=1 4 shm lost_completion 0; }
@test "a frozen rank" { injected freeze_rank:rank=2:point=ucp/eager/recv 4 shm stopped_rank 2; }
@test "a rank paused for ever" { injected pause:rank=1:point=ucp/eager/send:for=forever 4 tcp stalled_rank 1; }
@test "a link that stays full" { injected backpressure:rank=3:msg=rts:for=forever 4 shm blocked_link 3; }

@test "a dead rank, where the launcher lets the others go on" {
    OMPI_MCA_orte_enable_recovery=1 injected kill_rank:rank=2:point=ucp/eager/send 4 shm dead_rank 2
}

# bats test_tags=long
@test "slow, uneven and oversubscribed jobs are not hung" {
    local name count=0
    for name in $("$PROGRAMS/slow"); do
        quick_run --np $((2 + count++ % 3 * 3)) -- "$PROGRAMS/slow" "$name" 1200
        assert_verdict pass || fail "a false alarm in: $name"
    done
    ((count > 10))
}

@test "a delay longer than the quiet period is no hang" {
    local spec
    for spec in delay_ats backpressure:msg=rts delay_completion pause:point=ucp/rndv/rts/recv \
        pause:rank=0:point=ucp/api/progress/enter:since=ucp/api/tag_recv/leave; do
        quick_run --fault "$spec:nth=1:for=1200ms" --np 2 -- "$PROGRAMS/hangs" healthy
        assert_verdict pass
    done
}

@test "a timeout names the rank that all wait for" {
    chaos_run --timeout 3s --np 4 -- "$PROGRAMS/slow" computes 100000
    assert_verdict timeout
    assert_exit 1
    assert_culprits 3
    assert_explanation "3 ranks wait behind rank 3 in MPI_Barrier: 0-2"
    assert_frame compute_for
    assert_chaos '.bug == false and (.gdb | length) >= 2'
}

@test "a blocking receive that has ended is not listed as pending" {
    control -- "$PROGRAMS/unruly" plays_ping_pong
    quick_run -- "$PROGRAMS/unruly" plays_ping_pong and_stops
    assert_verdict hang
    assert_chaos '[.pending[] | select(.op == "receive").rank] == [0]'
}

@test "a slow MPI_Win_lock_all, which moves from rank to rank, is no hang" {
    # No single step is long enough to be announced, but together they outlast the quiet period.
    chaos_run --no-gdb --hang-timeout 1s --np 16 --job rma --fault delay_msg:msg=atomic_req:for=45ms:times=16 \
        --fault delay_msg:msg=atomic_rep:for=45ms:times=16
    assert_verdict pass
    assert_fired
}

@test "the count of a type with gaps is not shown as bytes" {
    quick_run --np 2 -- "$PROGRAMS/hangs" awaits_gaps
    assert_explanation "MPI_Recv, from rank 1, tag 0"
}
