#!/usr/bin/env bats
# Faults over verbs. It needs an RDMA device: `make test-verbs` runs it in the
# Soft-RoCE guest.
# shellcheck disable=SC2154,SC2016

load ../suite

# An emulated processor is slow, so these runs keep the usual quiet period.
quick_run() { chaos_run --no-gdb --hang-timeout 2s --timeout 200s "$@"; }

rc() { UCX_TLS=rc_verbs,ud_verbs,self "$@" verbs; }
ud() { UCX_TLS=ud_verbs,self "$@" verbs; }

# packets_lost [SPEC]: sets $lost to the UD packets that were sent and never received.
packets_lost() {
    ud quick_run --job p2p --fault pause:point=verbs/ud/packet:for=1ns \
        --fault pause:point=verbs/wc/recv:for=1ns ${1:+--fault "$1"} --transport
    assert_verdict pass
    lost=$(chaos_get '.faults[0].reached - .faults[1].reached')
}

@test "--transport verbs finds the device, and doctor and list know it" {
    chaos_command list
    assert_chaos 'all(.faults[] | select(.family == "Verbs"); .available)'
    chaos_command doctor
    assert_regex "$(chaos_get '.checks[] | select(.name == "verbs") | "\(.status) \(.)"')" '^ok '
}

@test "dup_ats" {
    rc gives crash dup_ats p2p
    assert_frame ucp_rndv_ats_handler uct_rc_verbs_iface_progress
}

@test "delay_msg" { ud holds 'delay_msg rank=0 msg=rtr nth=1' p2p; }

@test "drop_completion" {
    rc gives hang 'drop_completion rank=1 msg=get nth=1' p2p
    UCX_ZCOPY_THRESH=1k ud gives hang 'drop_completion rank=1 msg=am nth=1' p2p
    assert_chaos '.cause == "lost_completion" and .culprits == [1]'
}

@test "stall_flush" {
    rc holds 'stall_flush rank=0 nth=2' rma
}

@test "rcache_teardown reaches ibv_dereg_mr" {
    grep '^@' "$ROOT/faults/scenarios/rcache_teardown.chaos" >control.chaos
    rc control --schedule control.chaos --transport
    rc quick_run --scenario rcache_teardown --transport
    assert_verdict crash
    assert_frame ibv_dereg_mr ucs_mem_region_destroy_internal ucs_rcache_check_gc_list ucs_rcache_t_cleanup
}

@test "osc_finalize_race, which rma_sync avoids" {
    # With no fault the race goes either way, so the control holds back the other rank.
    sed "s/ rank=0/ rank=1/; s/until_rank=1/until_rank=0/" "$ROOT/faults/scenarios/osc_finalize_race.chaos" >control.chaos
    control --schedule control.chaos
    quick_run --scenario osc_finalize_race
    assert_verdict hang
    assert_culprits 0
    assert_chaos '.bug and (.stacks[0] | .ranks == [0] and any(.frames[]; . == "ucp_ep_destroy"))'
    quick_run --scenario osc_finalize_race --job rma_sync --np 3
    assert_verdict pass
    assert_fired
}

# bats test_tags=conda
@test "fence_invalid_rkey on UCX 1.22, whose control has a weak fence" {
    PATH=$ROOT/build/stacks/openmpi-5.0+ucx-1.22/bin:$PATH
    UCX_FENCE_MODE=weak control --ucx system --scenario fence_invalid_rkey
    # It has no fault to fix the order of events, and about one run in seven passes.
    UCX_LOG_LEVEL=diag quick_run --ucx system --scenario fence_invalid_rkey --repeat 8
    assert_verdict hang
    rank_output 0 | grep -q "remote access error"
}

# bats test_tags=conda
@test "short_read leaves alone the netlink datagrams in which UCX 1.22 asks about the device" {
    PATH=$ROOT/build/stacks/openmpi-5.0+ucx-1.22/bin:$PATH
    quick_run --ucx system --transport verbs --job p2p --fault short_read
    assert_verdict not_fired
}

@test "delay_wc" {
    rc holds 'delay_wc rank=1 point=verbs/wc/recv size=1k- nth=1' p2p
    ud gives pass 'delay_wc every=50' p2p
    # A second worker is made while the first one's completions are held.
    rc gives pass 'delay_wc point=verbs/wc/send for=100ms times=20' rma_sync
}

@test "error_wc" {
    rc says 'transport retry counter exceeded' crash 'error_wc rank=1 point=verbs/wc/send nth=5' p2p
    ud says 'local protection error' crash 'error_wc rank=1 point=verbs/wc/recv nth=20' p2p
}

@test "drop_wc" {
    rc gives corrupt 'drop_wc rank=1 point=verbs/wc/recv size=1k- nth=1' p2p
    # To UD this is one more lost packet.
    ud gives pass 'drop_wc rank=1 point=verbs/wc/recv size=1k- nth=1' p2p
}

@test "send_queue_full" {
    rc says 'ibv_post_send() returned 12' crash 'send_queue_full rank=1 size=1k- nth=1' p2p
}

@test "qp_error" {
    ud says 'Flushed Error' crash 'qp_error rank=1 size=1k- nth=1' p2p
}

@test "drop_ud, from which UCX recovers" {
    packets_lost
    ((lost < 20))
    packets_lost 'drop_ud times=20'
    ((lost >= 40))
}

@test "UCX's longest wait before a resend is no hang" {
    UCX_UD_TIMER_BACKOFF=1000 ud gives pass 'drop_ud rank=0 after=20 times=2' p2p
}

@test "dup_ud, whose copies arrive" {
    packets_lost 'dup_ud times=50'
    ((lost < -50))
}

@test "reorder_ud, whose packets arrive late" {
    packets_lost 'reorder_ud times=15 for=forever'
    ((lost >= 30))
    packets_lost 'reorder_ud times=15'
    ((lost < 20))
}

@test "ibv_reg_fail" {
    rc says 'ibv_reg_mr(' crash 'ibv_reg_fail rank=0 since=ucp/api/mem_map/enter' rma
}

@test "ibv_dereg_fail" {
    rc says 'ibv_dereg_mr() failed' pass 'ibv_dereg_fail rank=0 nth=1' rma
}

@test "the verbs faults work on the system's own UCX" {
    gives crash 'qp_error rank=1 size=1k- nth=1' p2p verbs --ucx system
}

# bats test_tags=long
@test "correct jobs pass random legal schedules" {
    rc chaos_sweep --job p2p --trials 6 --transport
    assert_no_findings
    ud chaos_sweep --job persistent --trials 6 --fault delay_wc --fault drop_ud --fault dup_ud \
        --fault reorder_ud --hang-timeout 2s --transport
    assert_no_findings
}
