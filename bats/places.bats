#!/usr/bin/env bats
# Points at functions and lines of unmodified binaries, and the program's own points.
# shellcheck disable=SC2154,SC2016

load suite
load stack

source_line() { echo "places.c:$(grep -nF "/* $1 */" "$ROOT/bats/programs/places.c" | cut -d: -f1)"; }

# is_hit COUNT PLACE CASE [fixed]: rank 0 passes the place so often, and the program is unharmed.
is_hit() {
    control -- "$PROGRAMS/places" "${@:3}" || return
    quick_run --fault "pause at=$2 rank=0 for=10us" -- "$PROGRAMS/places" "${@:3}"
    assert_verdict pass || return
    assert_chaos ".faults[0].fired == $1"
}

@test "a function, its return, a line and an inlined function are places" {
    is_hit 10 save saves
    is_hit 10 save+0 saves
    is_hit 10 save:return saves
    is_hit 10 count_call saves
    is_hit 20 "$(source_line 'after the read')" loses_update fixed
}

@test "a place in UCX, and one in a library that is loaded later" {
    gives pass 'pause at=ucp_tag_send_nbx for=1ms times=3' p2p shm
    is_hit 1 jansson_version_str loads_library
}

@test "the program keeps its own signal handlers and masks" { is_hit 10 save handles_signals; }

@test "a place that does not exist is an error that names the nearest" {
    run -2 "$CHAOS" run --fault 'pause at=savee' -- "$PROGRAMS/places" saves </dev/null 3>&-
    assert_output --regexp "did you mean.* save"
}

@test "a header's line with no code is told apart from a file that is missing" {
    quick_run --fault pause:at=cases.h:9999 -- "$PROGRAMS/places" publishes_early
    assert_explanation "cases.h has no code there"
}

@test "fail_call" {
    control -- "$PROGRAMS/places" saves
    quick_run --fault 'fail_call at=save value=-1 errno=ENOSPC rank=1 nth=4' -- "$PROGRAMS/places" saves
    assert_verdict error
    assert_equal "$(rank_output 1 | grep '^save')" "save failed in round 3: No space left on device"
}

@test "until= names a place, which scripts a race of two threads" {
    local race
    race="pause at=$(source_line 'after the read') rank=0 nth=1 until=increment:return until_rank=0 until_hit=next for=300ms"
    quick_run --fault "$race" -- "$PROGRAMS/places" loses_update fixed
    assert_verdict pass
    quick_run --fault "$race" -- "$PROGRAMS/places" loses_update
    assert_verdict error
    assert_explanation "paused in increment ($(source_line 'after the read'))"
}

# Each pause spans a turn of the other thread, which long pauses would let finish after the first two.
@test "preempt" {
    quick_run --fault 'preempt inside=increment for=4ms' -- "$PROGRAMS/places" loses_update fixed
    assert_verdict pass
    assert_fired
    quick_run --fault 'preempt inside=increment for=4ms' -- "$PROGRAMS/places" loses_update
    assert_verdict error
}

@test "CHAOS_POINT and CHAOS_FAIL are points" {
    control -- "$PROGRAMS/places" marks_points
    quick_run --fault pause:point=user/before_save:for=1ms -- "$PROGRAMS/places" marks_points
    assert_verdict pass
    assert_fired
    quick_run --fault fail_point:point=user/save -- "$PROGRAMS/places" marks_points
    assert_verdict error
}
