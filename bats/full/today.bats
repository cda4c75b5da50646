#!/usr/bin/env bats
# The scenarios that were found on UCX 1.22 with Open MPI 5, each with its control.
# shellcheck disable=SC2154

load ../suite
load ../stack

@test "bsend_completion_race" { scenario bsend_completion_race crash mca_pml_ucx_bsend_completion; }
@test "freed_request_completes" { scenario freed_request_completes corrupt ask; }
@test "osc_thread_exit" { scenario osc_thread_exit error use_window; }

@test "osc_lock_count_race" {
    scenario osc_lock_count_race error put_to
    rank_output 0 | grep -q MPI_ERR_RMA_SYNC
}

@test "osc_fence_starves_target, whose control only puts" {
    control --job rma_thread_exit
    quick_run --scenario osc_fence_starves_target
    assert_verdict hang
    assert_frame ucp_worker_fence
    assert_chaos '.known == "osc_fence_starves_target" and (.explanation | contains("pml worker") | not)'
}

@test "osc_spin_starves_others, whose control also probes" {
    control --job rma_spin_probing
    quick_run --scenario osc_spin_starves_others
    assert_chaos '.verdict == "hang" and .known == "osc_spin_starves_others"'
}

@test "am_header_unregistered" { scenario am_header_unregistered crash ucp_am_eager_zcopy_completion; }

@test "put_reply_aborts" { scenario put_reply_aborts crash ucp_rma_sw_send_cmpl; }
@test "partial_receive_stuck" { scenario partial_receive_stuck hang peer_wait; }
@test "dead_peer_flush_stuck" { scenario dead_peer_flush_stuck hang peer_wait; }
@test "failover_loses_messages" { scenario failover_loses_messages corrupt receive_blocks; }
