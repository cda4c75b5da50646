#!/usr/bin/env bats
# The build for processors that have no traps, tried on this one.
# shellcheck disable=SC2154

export CHAOS=$BATS_TEST_DIRNAME/../../build/generic/bin/chaos
load ../suite

@test "faults give their crash and their hang" {
    gives crash dup_ats alltoall shm
    gives hang 'drop_msg rank=0 msg=rts nth=1' p2p tcp
}

@test "a sweep finds a planted bug, and nothing in a job with threads" {
    chaos_sweep --np 3 --first --trials 400 --no-shrink --no-gdb -- "$PROGRAMS/races" reuses_send_buffer
    assert_chaos '.findings[0].verdict == "corrupt"'
    chaos_sweep --job threads --trials 32
    assert_no_findings
}

@test "a fault that needs traps is refused" {
    local spec
    for spec in preempt 'pause at=main'; do
        run -2 "$CHAOS" run --job threads --fault "$spec"
        assert_output --partial "only on x86-64"
    done
}
