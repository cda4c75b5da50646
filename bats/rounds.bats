#!/usr/bin/env bats
# Many trials in one launch of a program that was not written for it.
# shellcheck disable=SC2154,SC2034

load suite
load stack

short_sweep() { chaos_sweep --fault 'delay_msg msg=eager' --no-gdb "$@"; }

# reenters TRIALS PROGRAM ARG...
reenters() {
    short_sweep --trials "$1" -- "$PROGRAMS/$2" "${@:3}"
    assert_exit 0 || return
    assert_chaos '.looped > 10 and .notes == []'
}

# launches CASE REASON
launches() {
    short_sweep --trials 2 -- "$PROGRAMS/rounds" "$1"
    assert_exit 0 || return
    assert_chaos ".looped == 0 and (.notes[0] | contains(\"$2\"))"
}

@test "variables, constructors, atexit and exit work in each round of C" { reenters 30 rounds keeps_state; }
@test "so do C++ and its static objects" { reenters 30 cxx_rounds; }
@test "and Fortran" { reenters 30 fortran_assumes fixed; }
@test "and threads" { reenters 50 rounds starts_thread; }

# bats test_tags=long
@test "and a job whose launcher is slow" {
    mkdir slow
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n[ $# -lt 2 ] || sleep 2\nexec mpirun "$@"\n' >slow/mpirun
    chmod +x slow/mpirun
    short_sweep --parallel 1 --trials 12 -- slow/mpirun -n 2 "$PROGRAMS/rounds" keeps_state
    assert_chaos '.looped > 10 and .notes == []'
}

@test "a program that grows, or prints something else, is launched, and the report says why" {
    launches leaks_memory "its memory grows"
    launches leaks_files "its open files grow"
    launches leaks_handles "its MPI handles grow"
    launches prints_library_state "it prints something else"
    assert_chaos '.notes[0] | test("in a launch: .* 1\n.*in a round: .* 2")'
}

@test "so is one with standard input, and any with --no-loop" {
    echo text >input
    chaos_json=$("$CHAOS" sweep --json --fault delay_msg --trials 2 -- "$PROGRAMS/rounds" keeps_state <input 3>&-)
    assert_chaos '.looped == 0 and (.notes[0] | contains("standard input"))'
    short_sweep --no-loop --trials 3 -- "$PROGRAMS/rounds" keeps_state
    assert_chaos '.trials == 3 and .looped == 0'
}

@test "a failure that only a later round has is no finding" {
    short_sweep --trials 8 -- "$PROGRAMS/rounds" fails_in_later_round
    assert_exit 0
    assert_chaos '.findings == [] and (.notes[0] | contains("after many rounds"))'
}

@test "launches get half of the time, however many rounds that leaves room for" {
    short_sweep --budget 4s -- "$PROGRAMS/rounds" keeps_state
    assert_chaos '.looped > 10'
    jq -se 'map(select(.control | not)) | group_by(.looped) | map(map(.seconds) | add) | .[0] > .[1] / 3' \
        chaos-results/*/trials.jsonl
}
