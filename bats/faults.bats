#!/usr/bin/env bats
# Each fault fires and has its effect, on each transport where it applies.
# A delay's effect is shown by making it endless: the job must then hang.
# shellcheck disable=SC2154

load suite

# on CASE TRANSPORT SPEC [ARGUMENT]: runs a case of `unruly`, after its control.
on() {
    control --transport "$2" -- "$PROGRAMS/unruly" "$1" "${@:4}"
    quick_run --fault "$3" --transport "$2" -- "$PROGRAMS/unruly" "$1" "${@:4}"
    assert_fired
}

@test "dup_ats, at once" { gives crash dup_ats alltoall shm; }
@test "dup_ats, later" { gives crash 'dup_ats for=1us' p2p shm; }
@test "delay_ats" { holds 'delay_ats nth=1' alltoall shm; }
@test "drop_ats" { gives hang 'drop_ats nth=1' alltoall shm; }
@test "delay_msg" { both holds 'delay_msg msg=rts nth=2' p2p; }
@test "dup_msg" { both gives corrupt 'dup_msg rank=0 msg=eager nth=3' p2p; }
@test "drop_msg" { both gives hang 'drop_msg rank=0 msg=rts nth=1' p2p; }
@test "reorder_msg" { both gives corrupt 'reorder_msg rank=1 msg=eager nth=1 for=300ms' probe; }
@test "corrupt_msg" { both gives corrupt 'corrupt_msg rank=0 msg=eager size=1k- nth=1' p2p; }
@test "backpressure" { both holds 'backpressure nth=9' p2p; }
@test "backpressure on RMA and flushes" { both holds 'backpressure msg=flush,put,get nth=2' rma; }
@test "delay_link" { both holds 'delay_link rank=0 peer=1 nth=3' collectives; }
@test "stall_flush" { both holds 'stall_flush rank=0 nth=2' rma; }
@test "delay_completion" { both holds 'delay_completion nth=2' p2p; }
@test "error_completion" { both gives error 'error_completion rank=1 nth=1' p2p; }
@test "drop_completion" { both gives hang 'drop_completion rank=1 nth=1' p2p; }
@test "double_completion" { both gives crash 'double_completion rank=1 nth=1' p2p; }
@test "pause" { both holds 'pause point=ucp/rndv/rts/recv nth=1' p2p; }
@test "pause inside pml/ucx" { both holds 'pause point=pml/persistent/start nth=2' persistent; }
@test "pause_after_unlock" { both holds 'pause_after_unlock point=ucp/api/tag_send/leave nth=2' p2p; }
@test "pause_before_lock" { both holds 'pause_before_lock point=ucp/api/tag_recv/enter nth=2' p2p; }
@test "slow_rank" { both holds 'slow_rank rank=1 times=4' p2p; }
@test "stall_wireup" { both holds 'stall_wireup rank=1' p2p; }
@test "stall_finalize" { both holds 'stall_finalize rank=1' p2p; }
@test "miss_async" { holds 'miss_async nth=1' p2p tcp; }
@test "reenter_progress" { both says 'worker->inprogress++ == 0' crash 'reenter_progress rank=1 nth=3' p2p; }
@test "race_freelist" { both says 'lost element' corrupt 'race_freelist for=20ms' threads_unlocked; }
@test "audit_freelist" { both gives pass audit_freelist persistent; both gives corrupt audit_freelist fortran_handles; }
@test "pool_exhausted" { both says 'Failed to allocate memory pool (name=ucp_requests)' error 'pool_exhausted pool=ucp_requests' p2p; }
@test "reg_fail" { both says 'failed to register' crash 'reg_fail rank=0' rma; }
@test "dereg_fail" { both says 'failed to dereg' pass 'dereg_fail rank=0' rma; }
@test "spoil_dereg" { both says 'params->memh' crash 'spoil_dereg rank=0' rma; }
@test "delay_rcache_gc" { gives pass delay_rcache_gc remap shm; }
@test "age_fifo" { gives pass 'age_fifo every=3' p2p shm; }
@test "short_write" { gives pass 'short_write size=256- bytes=300' send_modes tcp; assert_chaos '.fired > 1000'; }
@test "socket_full" { holds 'socket_full size=256- nth=2' p2p tcp; }
@test "fail_point" { says 'Input/output error' error 'fail_point point=user/checkpoint rank=0' checkpoint shm; }
@test "short_read" { gives pass 'short_read bytes=100' send_modes tcp; assert_chaos '.fired > 3000'; }
@test "tcp_eagain" { holds 'tcp_eagain point=sys/socket/write size=256- nth=2' p2p tcp; }
@test "tcp_eintr" { gives pass 'tcp_eintr point=sys/socket/write' p2p tcp; }
@test "conn_reset" { gives error 'conn_reset rank=1 point=sys/socket/write size=1k- nth=1' p2p tcp; }
@test "connect_fail" { gives error connect_fail p2p tcp; }
# UCX frees the listener's state and goes on using it, which crashes only some of the time.
@test "accept_fail" { says 'accept() failed' 'error|crash' accept_fail p2p tcp; }
@test "event_handler_fail" { gives error 'event_handler_fail rank=0' p2p tcp; }
@test "shm_attach_fail" { says 'failed to connect to remote FIFO' error 'shm_attach_fail rank=0' p2p shm; }
@test "shm_unlink_fail" { says 'No such file' error 'shm_unlink_fail rank=0' p2p shm; }
@test "cma_fail" { says 'Bad address' crash 'cma_fail rank=1 nth=1' p2p shm; }
@test "kill_rank" { both says 'a fault killed a rank' error 'kill_rank nth=5' p2p; }
@test "freeze_rank" { both says 'stopped by a signal' hang 'freeze_rank nth=5' p2p; }
@test "fiu, on a POSIX point" { both says 'No space left' error 'fiu rank=0 name=posix/io/rw/write errno=ENOSPC' checkpoint; }

# avoids FAULT SPEC: with the fault, the job no longer reaches what the SPEC needs.
avoids() {
    gives pass "$2" p2p shm || return
    quick_run --job p2p --fault "$1" --fault "$2"
    assert_chaos '.verdict == "not_fired" and .faults[0].fired > 0 and .faults[1].reached == 0'
}

@test "always_rendezvous" { avoids always_rendezvous 'delay_msg msg=eager size=64- for=1us'; }
@test "never_rendezvous" { avoids never_rendezvous 'delay_msg msg=rts for=1us'; }
@test "rendezvous_by_put" { avoids rendezvous_by_put 'delay_completion msg=get for=1us'; }
@test "rendezvous_by_messages" { avoids rendezvous_by_messages 'delay_completion msg=get for=1us'; }

@test "always_zero_copy" {
    quick_run --job p2p --transport tcp --fault delay_completion:size=-1k:msg=am:for=1us
    assert_verdict not_fired
    quick_run --job p2p --transport tcp --fault delay_completion:size=-1k:msg=am:for=1us --fault always_zero_copy
    assert_verdict pass
}

@test "old_protocols" { uses_protocols old_protocols y 0; }

@test "new_protocols, which this UCX has only as an experiment" {
    quick_run --job active_messages --fault new_protocols
    assert_verdict not_fired
    assert_explanation "needs UCX 1.16"
}

@test "pending_busy has the send retried at once, where backpressure queues it" {
    local transport
    for transport in shm tcp; do
        quick_run --fault pending_busy:msg=eager:after=1 --transport "$transport" --np 3 -- \
            "$PROGRAMS/races" reuses_send_buffer fixed
        assert_verdict pass
        assert_fired
    done
    quick_run --fault pending_busy --np 3 -- "$PROGRAMS/races" tests_only_once
    assert_verdict pass
    quick_run --fault backpressure:for=1s:nth=1 --np 3 -- "$PROGRAMS/races" tests_only_once
    assert_verdict error
}

@test "shuffle_freelist" {
    local transport
    for transport in shm tcp; do
        quick_run --transport "$transport" -- "$PROGRAMS/unruly" reuses_requests
        assert_equal "$(rank_output 0)" "in order"
        on reuses_requests "$transport" shuffle_freelist
        assert_verdict pass
        assert_equal "$(rank_output 0)" shuffled
    done
}

@test "poison_freelist" {
    local transport
    for transport in shm tcp; do
        gives pass poison_freelist p2p "$transport"
        on reuses_requests "$transport" poison_freelist and_writes
        assert_verdict corrupt
        assert_explanation "was written to"
    done
}

@test "double_put" {
    local transport
    for transport in shm tcp; do
        gives pass race_freelist:for=1us p2p "$transport"
        quick_run --job p2p --transport "$transport" --fault race_freelist:for=1us \
            --fault double_put:rank=0:pool=ucp_requests:nth=5
        assert_verdict corrupt
        assert_explanation "double return"
    done
}

@test "a pause lasts until another rank reaches a point" {
    local first=pause:rank=0:point=ucp/api/tag_send/enter:nth=1:for=forever:until_rank=1
    quick_run --job p2p --fault "$first:until=ucp/api/tag_send/leave"
    assert_verdict pass
    quick_run --job p2p --fault "$first:until=ucp/eager/recv"
    assert_verdict hang
    assert_culprits 0
}

@test "the client and server outlive each other" {
    gives pass 'kill_rank rank=1 point=ucp/api/tag_send/enter nth=5' ucp_client_server tcp
    [[ $(rank_output 0) == *"lost the peer"* ]]
}

@test "a schedule drives a program's own libfiu point" {
    on has_fiu_point shm fiu:name=app/save:rank=1:every=2
    assert_equal "$(rank_output 1 | xargs)" "save 2 failed save 4 failed"
    assert_equal "$(rank_output 0)" ""
}

@test "with --fiu, fiu_enable() in the program arms a fault" {
    control -- "$PROGRAMS/unruly" arms_through_fiu
    quick_run --fiu -- "$PROGRAMS/unruly" arms_through_fiu
    assert_verdict hang
    assert_chaos '.faults[0].name == "drop_ats"'
}

@test "with --fiu, fiu-ctrl arms and disarms a fault in a running rank" {
    fired() { chaos inspect chaos-results --json | jq .fired; }
    has_fired() { (($(fired) > 0)); }
    start_chaos run --json --fiu -- "$PROGRAMS/unruly" runs_until stop
    wait_until ranks_are_up 2
    assert_equal "$(fired)" 0
    fiu-ctrl -c 'enable name=chaos/delay_ats' "$(pid_of_rank 1)"
    wait_until has_fired
    fiu-ctrl -c 'disable name=chaos/delay_ats' "$(pid_of_rank 1)"
    local count
    count=$(fired)
    touch stop
    finish_chaos
    assert_verdict pass
    assert_chaos ".fired == $count"
}

@test "every fault has a test, here or among those for MPI and verbs" {
    chaos_command list
    assert_chaos '(.faults | length) > 50 and all(.faults[]; .class != "legal" or .real != null)'
    local name
    for name in $(chaos list --json | jq -r '.faults[].name'); do
        grep -qE "^@test \"${name}[\", ]" "$ROOT"/bats/{faults,freedoms,sites,places,memory,machine,recovery,full/verbs}.bats || fail "no test for $name"
    done
}
