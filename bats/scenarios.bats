#!/usr/bin/env bats
# The field failures and the real bugs, each with its control.

load suite

@test "duplicate_ats" {
    scenario duplicate_ats crash ucp_rndv_ats_handler
    assert_explanation "Assertion \`(*req_p)->id == (id)'"
}

@test "flush_during_wireup, which ends when the peer resumes" {
    scenario flush_during_wireup hang ucp_worker_progress ucp_worker_flush
    assert_culprits 1
    gives pass 'stall_wireup rank=1 for=1s' ucp_flush tcp
}

@test "persistent_freelist" {
    scenario persistent_freelist corrupt mca_pml_ucx_persistent_request_free
    assert_explanation "Fortran handle"
}

@test "concurrent_progress, which a multi-threaded worker survives" {
    scenario concurrent_progress crash ucp_worker_progress watch
    assert_explanation "worker->inprogress++ == 0"
    quick_run --scenario concurrent_progress --job tool_thread_multiple
    assert_verdict pass
}

@test "rcache_teardown" {
    scenario rcache_teardown crash ucs_mem_region_destroy_internal ucs_rcache_check_gc_list ucs_rcache_t_cleanup
}

@test "stale_get_accumulate" { scenario stale_get_accumulate corrupt swap_blocks; assert_chaos .bug; }
@test "lost_message_no_descriptor" { scenario lost_message_no_descriptor hang flood; assert_chaos .bug; }
@test "osc_spin_starves_others, whose control also probes" {
    control --job rma_spin_probing
    quick_run --scenario osc_spin_starves_others
    assert_verdict hang
    assert_chaos '.known == "osc_spin_starves_others" and .culprits == [0] and (.explanation | contains("lie unread"))'
}

@test "osc_starves_pml" { scenario osc_starves_pml hang put_actively; }

@test "osc_starves_pml, where a full socket keeps the message" {
    quick_run --transport tcp -- "$PROGRAMS/innocent" sends_before_epoch
    assert_verdict pass
    quick_run --transport tcp --fault socket_full:rank=0:size=700-799 -- "$PROGRAMS/innocent" sends_before_epoch
    assert_chaos '.verdict == "hang" and .known == "osc_starves_pml" and .culprits == [0]'
}

# The message that is overwritten is either read in its place or lost.
@test "fifo_wraparound" { scenario fifo_wraparound 'corrupt|hang' flood; }
@test "tcp_put_interrupted" { scenario tcp_put_interrupted crash uct_tcp_ep_progress_put_rx; }
@test "tcp_short_handshake" { scenario tcp_short_handshake crash uct_tcp_ep_progress_am_rx; }
@test "mem_map_failure" { scenario mem_map_failure crash ucp_mem_unmap; }
@test "accept_use_after_free" { scenario accept_use_after_free crash uct_tcp_sockcm_close_ep; }
@test "persistent_lost_completion" { scenario persistent_lost_completion hang ask; assert_culprits 0; }
@test "persistent_free_race" { scenario persistent_free_race corrupt mca_pml_ucx_persistent_request_free; }
@test "imrecv_error" { scenario imrecv_error crash ompi_errhandler_request_invoke; }
@test "sockcm_write_refused" { scenario sockcm_write_refused hang finish; }
@test "fifo_slot_abandoned" { scenario fifo_slot_abandoned hang flood; assert_chaos .bug; }
@test "bsend_completion_race" { scenario bsend_completion_race crash mca_pml_ucx_bsend_completion; }
@test "freed_request_completes" { scenario freed_request_completes corrupt ask; assert_chaos .bug; }

@test "put_reply_aborts" { scenario put_reply_aborts crash ucp_rma_sw_send_cmpl; }
@test "partial_receive_stuck" { scenario partial_receive_stuck hang peer_wait; assert_culprits 0; }
