#!/usr/bin/env bats
# Sweeps that take too long for `make test`.
# shellcheck disable=SC2154,SC2016

load ../suite

@test "a legal schedule that makes a quick job endless is a finding" {
    chaos_sweep --np 3 --first --no-gdb --timeout 5s --trials 3 --fault delay_msg:rank=1:size=4:for=600ms:nth=1 -- \
        "$PROGRAMS/waits" loops_when_late
    assert_exit 1
    assert_chaos '.findings[0].verdict == "timeout"'
}

@test "a known bug of the stack is named, and --ignore keeps it out of the exit code" {
    local sweep=(--job rma_sync --matrix --no-shrink --no-gdb --hang-timeout 500ms --fault backpressure:msg=sync_ack:for=20ms)
    chaos_sweep "${sweep[@]}"
    assert_exit 1
    assert_chaos '.findings[0].known == "osc_starves_pml"'
    printf '# ours\r\n  signature: %s \r\n' "$(chaos_get '.findings[0].signature')" >ignored
    chaos_sweep "${sweep[@]}" --ignore ignored
    assert_exit 0
    assert_chaos '.findings[0].ignored'
    echo nonsense >ignored
    run -2 chaos sweep "${sweep[@]}" --ignore ignored
    assert_output --partial "ignored:1: 'nonsense' is not a signature"
}

@test "with a disk too full for a finding, the sweep is still not green" {
    mkdir small
    run -1 unshare --mount sh -c 'mount -t tmpfs -o size=40k none small &&
        chaos sweep --out small --no-gdb --first --job get_accumulate --fault backpressure:msg=get_rep' </dev/null 3>&-
    assert_output --partial "finding 1: corrupt"
}

@test "each planted assumption is found within 12 trials, and none in its fixed form" {
    local name
    for name in sends_first broadcasts_first flushes_locally probes_once refills_send_buffer puts_to_one_place forgets_message; do
        chaos_sweep --np 3 --first --trials 12 --no-shrink --no-gdb -- "$PROGRAMS/assumes" "$name"
        assert_exit 1
        chaos_sweep --np 3 --trials 12 --ignore known -- "$PROGRAMS/assumes" "$name" fixed
        assert_exit 0
    done
}
