#!/usr/bin/env bats
# The search for races between threads.
# shellcheck disable=SC2154

load ../suite

# finds CASE FUNCTION: the sweep narrows it to a pause in that function, and its fix is clean.
finds() {
    chaos_sweep --inside program --first --trials 200 --budget 5m --no-gdb -- "$PROGRAMS/places" "$1"
    assert_exit 1 || return
    assert_chaos ".findings[0].explanation | contains(\"paused in $2 (places.c:\")" || return
    chaos_sweep --inside program --trials 12 -- "$PROGRAMS/places" "$1" fixed
    assert_no_findings
}

@test "a flag that is set before its data" { finds publishes_early publish; }
@test "a pointer that is used after its check" { finds uses_after_check use_shared; }
