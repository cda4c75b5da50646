#!/usr/bin/env bats
# --compare and --check pass right results, fail wrong ones, and say when they cannot tell.
# shellcheck disable=SC2154,SC2016

load suite
load stack

# differs CASE TEXT [OPTION]...: under late_data; a fault that changes no result is its control.
differs() {
    quick_run --fault late_data --compare stdout "${@:3}" -- "$PROGRAMS/prints" "$1"
    assert_verdict corrupt || return
    assert_explanation "$2" || return
    quick_run --fault audit_mpi --compare stdout "${@:3}" -- "$PROGRAMS/prints" "$1"
    assert_verdict pass
}

@test "a tolerance is relative, unless it is given as absolute" {
    differs tiny_number -3.000000e-11 --tolerance 1e-9
    quick_run --fault late_data --compare stdout --absolute-tolerance 1e-9 -- "$PROGRAMS/prints" tiny_number
    assert_verdict pass
}

@test "a new line counts beside one that varies, and the report says what was left out" {
    differs warning "note: lost precision"
    assert_chaos '.not_compared | contains("note: using *")'
}

# bats test_tags=long
@test "a wrong number counts among timers, and so does a time that is NaN" {
    differs value_among_timers "drift 8.0"
    differs nan_for_a_time nan
}

# bats test_tags=long
@test "all of a long output is compared" { differs long_output "row "; }

@test "a file that was there before is not the job's result" {
    echo 'total 1' >result
    differs no_file "did not write result" --compare result
}

# bats test_tags=long
@test "processor times are left out, in C and Fortran" {
    local slow=(--compare stdout --fault pause:point=mpi/collective/enter:rank=1:nth=1:for=1200ms)
    quick_run "${slow[@]}" -- "$PROGRAMS/prints" processor_times
    assert_verdict pass
    quick_run "${slow[@]}" -- "$PROGRAMS/fortran_files"
    assert_verdict pass
}

@test "a check that is killed, or cannot run, gives no answer" {
    quick_run --check 'kill -KILL $$' -- "$PROGRAMS/prints" verdict
    assert_chaos '.verdict == "untested" and (.explanation | contains("signal 9"))'
    quick_run --check ./absent -- "$PROGRAMS/prints" verdict
    assert_exit 125
}

is_gone() { [ ! -e "/proc/$(cat child)" ]; }

@test "a signal during a check is not corrupt, and no child of the check outlives the command" {
    local signal
    for signal in TERM KILL; do
        rm -f child
        start_chaos run --json --check 'setsid sleep 600 & echo $! >draft; mv draft child; wait' -- "$PROGRAMS/hangs" healthy
        wait_until test -e child
        kill -"$signal" "$background"
        finish_chaos
        wait_until is_gone
        [ "$signal" = KILL ] || assert_chaos '.verdict == "untested" and .interrupted'
    done
}

@test "output that a full disk cut short is not corrupt" {
    mkdir small
    run -125 unshare -Urm bash -c 'mount -t tmpfs -o size=1m none small &&
        "$0" run --no-gdb --out small --check "grep -q PASSED \$CHAOS_OUTPUT/rank-0.txt" -- \
            sh -c "cat /dev/zero >>small/filler 2>/dev/null; exec $1 verdict"' "$CHAOS" "$PROGRAMS/prints"
    assert_output --partial "output may be incomplete"
}
