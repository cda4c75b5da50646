#!/usr/bin/env bats
# A sweep is red, green or in doubt for the right reason.
# shellcheck disable=SC2154,SC2016

load suite
load stack

# Is the latest result green in JUnit and in TAP, or in neither?
reports_are() {
    local junit=red tap=red
    if chaos report chaos-results --format junit | grep -q ' failures="0"'; then junit=green; fi
    chaos report chaos-results --format tap | grep -q '^not ok' || tap=green
    assert_equal "$junit $tap" "$1 $1"
}

@test "a refusal lasts through a pending callback" {
    control --job rma
    quick_run --job rma --fault delay_msg --fault pending_busy:point=uct/ep/flush
    assert_verdict pass
}

@test "a held message leaves by itself, and another thread's worker is left alone" {
    quick_run --fault delay_msg:rank=0:size=5 -- "$PROGRAMS/innocent" waits_outside_mpi
    assert_verdict pass
    quick_run --fault delay_msg -- "$PROGRAMS/innocent" has_own_worker
    assert_verdict pass
}

@test "a program keeps its own signal stack" {
    quick_run -- "$PROGRAMS/innocent" keeps_signal_stack
    assert_verdict pass
}

@test "a program that trips over its own files is not blamed on a fault, and --isolate helps" {
    chaos_sweep --isolate --trials 3 -- "$PROGRAMS/innocent" writes_once
    assert_exit 0
    [ ! -e result ]
    reports_are green
    chaos_sweep --trials 3 --deadline 4s -- "$PROGRAMS/innocent" writes_once
    assert_exit 125
    assert_chaos '.findings == [] and (.untested | contains("--isolate"))'
    reports_are red
}

@test "trials of a program that writes files run one at a time" {
    chaos_sweep --parallel 3 --trials 6 -- "$PROGRAMS/innocent" holds_lock_file
    assert_exit 0
    assert_chaos '.notes[0] | contains("one at a time")'
}

@test "a sweep names what it left out, and the budget that it needs" {
    chaos_sweep --job p2p --trials 2
    assert_exit 0
    assert_chaos '(.left_out | index("backpressure")) and .budget_needed > .seconds'
}

@test "--deadline ends a sweep whose control never does, with a report that is not green" {
    chaos_sweep --deadline 2s -- "$PROGRAMS/slow" sleeps 600000
    assert_exit 125
    assert_chaos '.doubts[0] | contains("--deadline")'
    reports_are red
    has_no_strays
}

@test "a missing shard is not green" {
    chaos_sweep --job p2p --trials 2 --shard 1/2
    assert_exit 0
    reports_are red
    chaos_sweep --job p2p --trials 2 --shard 2/2
    reports_are green
}

@test "a run that tested nothing is not green" {
    quick_run --job p2p --fault delay_ats:nth=100000
    assert_exit 125
    reports_are red
}

@test "a launcher's line as people write it" {
    local fault=(--fault delay_ats:for=1ms) program=("$PROGRAMS/hangs" healthy)
    quick_run "${fault[@]}" -- env A=1 timeout 60 mpirun -n 2 -x LD_PRELOAD=libm.so.6 "${program[@]}" -n 50
    assert_chaos '.verdict == "pass" and .np == 2'
    PMIX_RANK=7 quick_run "${fault[@]}" -- mpirun -n 2 -x "LD_LIBRARY_PATH=/opt:$ROOT/build/stacks/${VARIANT:-}/lib" "${program[@]}"
    assert_verdict pass
}

@test "--repeat stops at the first bad end, and --follow shows the output as it comes" {
    quick_run --repeat 50 --check 'echo >>runs; [ "$(wc -l <runs)" -lt 3 ]' -- "$PROGRAMS/hangs" healthy
    assert_exit 1
    assert_chaos '.runs == 3 and .reproduced == 1'
    start_chaos run --follow -- "$PROGRAMS/unruly" runs_until stop
    wait_until grep -q '^\[1\] pid ' stdout
    touch stop
    finish_chaos
    assert_exit 0
}
