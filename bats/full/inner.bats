#!/usr/bin/env bats
# The inner faults on an unmodified UCX that has debug information. VARIANT names it.
# shellcheck disable=SC2154

load ../suite
load ../stack

@test "pools" {
    gives hang 'pool_exhausted pool=mm_recv_desc after=1' flood shm
}

@test "free lists" {
    gives pass shuffle_freelist p2p shm
    gives pass poison_freelist p2p shm
    gives pass 'race_freelist for=100us times=20' threads shm
    quick_run --fault 'double_put rank=0 pool=ucp_requests nth=5' --fault race_freelist:for=1us --job p2p
    assert_verdict corrupt
    assert_explanation "double return"
}

@test "FIFOs" {
    gives pass age_fifo p2p shm
    holds 'pause point=uct/mm/fifo/claimed rank=0 nth=3' p2p shm
    gives error 'shm_attach_fail rank=0 nth=1' p2p shm
}

# UCP's own cache has no garbage list in these releases, so the program makes one.
@test "the registration cache" {
    local prefix=$ROOT/build/stacks/$VARIANT
    cc -I"$ROOT" -I"$ROOT/injector/include" -I"$prefix/include" "$ROOT/bats/programs/own_rcache.c" -L"$prefix/lib" -Wl,-rpath-link,"$prefix/lib" \
        -lucp -lucs -o own_rcache
    quick_run --launcher none -- ./own_rcache
    assert_verdict pass
    assert_equal "$(rank_output 0)" "1 deregistered before the close, 2 after"
    quick_run --launcher none --fault delay_rcache_gc -- ./own_rcache
    assert_verdict pass
    assert_equal "$(rank_output 0)" "0 deregistered before the close, 2 after"
}

@test "progress and flush" {
    holds 'pause point=ucp/worker/progress/guard rank=0 nth=1' p2p shm
    holds 'pause point=ucp/flush/progress rank=0 nth=1' rma shm
}
