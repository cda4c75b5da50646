#!/usr/bin/env bats
# A sweep is red, green or in doubt for the right reason.
# shellcheck disable=SC2154,SC2016

load suite
load stack

# Is the latest result green in JUnit, in TAP and by the exit code, or in none?
reports_are() {
    local junit=red tap=red status=green
    chaos report chaos-results --format junit >report.xml || status=red
    if grep -q ' failures="0"' report.xml; then junit=green; fi
    chaos report chaos-results --format tap | grep -q '^not ok' || tap=green
    assert_equal "$junit $tap $status" "$1 $1 $1"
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

@test "a program that would trip over its own files never meets them" {
    chaos_sweep --fault delay_msg --trials 3 -- "$PROGRAMS/innocent" writes_once
    assert_exit 0
    [ ! -e result ]
    reports_are green
}

@test "trials of a program that writes files run one at a time" {
    chaos_sweep --fault delay_msg --parallel 3 --trials 6 -- "$PROGRAMS/innocent" holds_lock_file
    assert_exit 0
    assert_chaos '.notes[0] | contains("one at a time")'
}

@test "a sweep that lacks part of its first pass cannot tell, and gives the budget that it needs" {
    chaos_sweep --job p2p --trials 2
    assert_exit 125
    assert_chaos '(.left_out | index("backpressure")) and .budget_needed > .seconds'
    assert_chaos '.doubts[0] | test("not every call site was disturbed.* --budget [0-9]+s")'
    reports_are red
    CHAOS_OUT=chaos-results chaos_sweep --job p2p --trials 12 --resume
    assert_exit 0
}

@test "--resume refuses a program that has changed" {
    cp "$PROGRAMS/hangs" app
    chaos_sweep --fault delay_msg --trials 1 -- ./app healthy
    touch app
    chaos_sweep --fault delay_msg --trials 2 --resume -- ./app healthy
    assert_exit 0
    cp "$PROGRAMS/slow" app
    run -2 "$CHAOS" sweep --resume
    assert_output --partial "app has changed since"
}

@test "--deadline ends a sweep whose control never does, with a report that is not green" {
    chaos_sweep --deadline 2s -- "$PROGRAMS/slow" sleeps 600000
    assert_exit 125
    assert_chaos '.doubts[0] | contains("--deadline")'
    reports_are red
    has_no_strays
}

@test "a missing shard is not green, and one that is named twice counts once" {
    chaos_sweep --job p2p --fault delay_msg --trials 2 --shard 1/2
    assert_exit 0
    reports_are red
    cp -r chaos-results copy
    chaos_command report chaos-results copy
    assert_exit 125
    assert_chaos '.trials == 2'
    chaos_sweep --job p2p --fault delay_msg --trials 2 --shard 2/2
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
    quick_run --repeat 50 --check '[ "$(ls chaos-results | wc -l)" -lt 3 ]' -- "$PROGRAMS/hangs" healthy
    assert_exit 1
    assert_chaos '.runs == 3 and .reproduced == 1'
    start_chaos run --follow -- "$PROGRAMS/unruly" runs_until stop
    wait_until grep -q '^\[1\] pid ' stdout
    touch stop
    finish_chaos
    assert_exit 0
}
