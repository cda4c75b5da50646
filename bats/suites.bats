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
    grep -qxF '@suite on' "$(chaos_get .schedule)"
    grep -qF '@env "CASE=two"' "$(chaos_get '.jobs[1].dir')/schedule.chaos"
    chaos_replay "$(chaos_get '.jobs[1].dir')" --no-gdb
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
    assert_chaos '.verdict == "error" and (.explanation | contains("results differ"))'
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
@test "a sweep finds the bug of an inner job, and takes that job out since it fails alike alone" {
    script 'if ROUNDS_SO_FAR=99 mpirun -n 2 $P/rounds fails_in_later_round; then exit 1; fi' \
        'mpirun -n 2 $P/hangs healthy' 'mpirun -n 2 $P/shmem lacks_fence'
    chaos_sweep --first --fault late_put --trials 1 --no-gdb -- ./job.sh
    assert_exit 1
    assert_chaos '(.findings | length) == 1 and (.findings[0].explanation | test("the job: .*shmem lacks_fence"))'
    chaos_replay "$(chaos_get '.findings[0].schedule')" --no-gdb
    assert_chaos '.verdict == "error" and .jobs == null'
}

# bats test_tags=long
@test "a job that needs its suite's input stays in it, and a second job's bug is found behind it" {
    script 'for count in 1 0; do echo $count >count; mpirun -n 2 $P/files swaps_as_often_as_told count; done' \
        'mpirun -n 2 $P/assumes sends_first'
    chaos_sweep --fault unbuffered_send --trials 1 --no-gdb --hang-timeout 300ms -- ./job.sh
    assert_chaos '[.findings[].signature | capture("from (?<name>[a-z_]+)").name] == ["send_to", "sends_first"]'
    chaos_replay "$(chaos_get '.findings[0].schedule')" --no-gdb
    assert_chaos '.verdict == "hang" and .jobs != null'
    assert_equal "$(ls -A)" $'chaos-results\njob.sh'
}

@test "a trial is judged by the suite's own check, between its set-up and its clean-up" {
    echo mine >got
    chaos_sweep --fault late_data --trials 1 --no-shrink --no-gdb -- \
        bash -o pipefail -ec 'mv got saved; mpirun -n 2 "$0" verdict >got; echo PASSED | diff - got; mv saved got' "$PROGRAMS/prints"
    assert_exit 1
    assert_chaos '.findings[0].explanation | contains("> FAILED")'
    assert_equal "$(cat got)" mine
}

@test "a job that escapes is reported, and its files are kept all the same" {
    script 'mpirun -n 2 $P/hangs healthy' \
        'env -i PATH=$PATH LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-} UCX_NET_DEVICES=lo mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 2 $P/files resumes'
    chaos_sweep --fault delay_msg --trials 1 -- bash -lc "PATH=$PATH ./job.sh"
    assert_exit 125
    assert_chaos '.trials == 1 and (.doubts[0] | contains("ran files out of reach of chaos"))'
    [ ! -e checkpoint ]
}

# bats test_tags=long
@test "a suite with a job that always fails is still searched, and is never green" {
    script 'mpirun -n 2 $P/unruly segfaults || failed=1' 'mpirun -n 2 $P/prints verdict' 'exit $failed'
    chaos_sweep --fault late_data --trials 1 -- ./job.sh
    assert_exit 125
    assert_chaos '.trials == 1 and .findings == [] and (.doubts[0] | contains("does not pass with no fault"))'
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
