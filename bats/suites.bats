#!/usr/bin/env bats
# Commands that start jobs by themselves.
# shellcheck disable=SC2154,SC2016

load suite
load stack

# script LINE...: writes job.sh, in which $P is the folder of the test programs.
script() {
    printf '%s\n' '#!/bin/bash' 'set -e' "P=$PROGRAMS" "$@" >job.sh
    chmod +x job.sh
}

@test "a script's jobs keep their output, input and exit codes, also side by side" {
    script 'mpirun --version >/dev/null' \
        'mpirun -n 2 $P/hangs healthy & first=$!' \
        'mpirun -n 2 $P/rounds prints_library_state >out' 'wait $first' \
        '[ "$(xargs <out)" = "1 1" ]' \
        '[ "$(echo word | mpirun -n 1 sh -c "cat; exec $P/rounds starts_thread")" = word ]' \
        'mpirun -n 2 $P/places marks_points'
    quick_run -- ./job.sh
    assert_chaos '.verdict == "pass" and (.jobs | length) == 4'
    quick_run --fault fail_point:point=user/save -- ./job.sh
    assert_chaos '.verdict == "error" and (.explanation | test("the job: .*places marks_points"))'
}

@test "a hang under make is explained, replays alone, and leaves nothing" {
    printf 'check:\n\tmpirun -n 4 %s healthy\n\tCASE=two mpirun -n 4 %s wrong_tag\n' "$PROGRAMS/hangs"{,} >Makefile
    quick_run -- make check
    assert_chaos '.verdict == "hang" and .culprits == [1] and (.explanation | contains("started by make check"))'
    has_no_strays
    grep -qF '@env "CASE=two"' "$(chaos_get .schedule)"
    chaos_replay "$(chaos_get .schedule)" --no-gdb
    assert_chaos '.verdict == "hang" and .jobs == null'
}

@test "a failure that the suite expects is none, unless a fault made it" {
    script 'if ROUNDS_SO_FAR=99 mpirun -n 2 $P/rounds fails_in_later_round; then exit 1; fi' \
        'mpirun -n 2 $P/places marks_points || true'
    quick_run -- ./job.sh
    assert_chaos '.verdict == "pass" and [.jobs[].expected] == [true, false]'
    quick_run --fault fail_point:point=user/save -- ./job.sh
    assert_chaos '.verdict == "error" and [.jobs[].expected] == [true, false]'
}

@test "a suite that fails by itself is red, and one with no job cannot tell" {
    script 'mpirun -n 2 $P/hangs healthy' 'echo results differ' 'exit 4'
    quick_run -- ./job.sh
    assert_chaos '.verdict == "error" and (.output | contains("results differ"))'
    quick_run --suite -- true
    assert_exit 125
}

@test "a script is a rank if it starts no job, or if the user says so" {
    script '# start it with mpirun' 'exec $P/hangs healthy'
    quick_run -- ./job.sh
    assert_chaos '.verdict == "pass" and .np == 2 and .jobs == null'
    script 'echo under mpirun' 'exec $P/hangs healthy'
    quick_run --no-suite -- ./job.sh
    assert_chaos '.verdict == "pass" and .jobs == null'
}

# bats test_tags=long
@test "a sweep runs the suite once, and finds the bug of an inner job" {
    script 'echo run' \
        'if ROUNDS_SO_FAR=99 mpirun -n 2 $P/rounds fails_in_later_round; then exit 1; fi' \
        'mpirun -n 2 $P/hangs healthy' 'mpirun -n 2 $P/shmem lacks_fence'
    chaos_sweep --first --trials 12 --no-shrink --no-gdb -- ./job.sh
    assert_exit 1
    assert_chaos '(.cells | length) == 2 and (.findings | length) == 1'
    assert_chaos '.findings[0].explanation | test("the job: .*shmem lacks_fence")'
    assert_equal "$(grep -c '^run$' "$(chaos_get .dir)/suite/output/launcher.txt")" 1
    chaos_replay "$(chaos_get '.findings[0].schedule')" --no-gdb
    assert_chaos '.verdict == "error" and .jobs == null'
}

inner_job_is_up() { [ "$(cat chaos-results/*/output/launcher.txt 2>/dev/null | grep -c '^pid ')" = 2 ]; }

@test "when the command is killed, nothing of an inner job is left" {
    local rank host_dir
    script 'mpirun -n 2 $P/unruly runs_until never'
    "$CHAOS" run -- ./job.sh >stdout 2>stderr </dev/null 3>&- &
    background=$!
    wait_until inner_job_is_up
    rank=$(sed -n '/^pid /{s///p;q}' chaos-results/*/output/launcher.txt)
    host_dir=$(host_dir_of "$rank")
    kill -KILL "$background"
    wait_until has_no_strays
    [ ! -e "${host_dir%/*}" ]
}
