#!/usr/bin/env bats
# Faults in the tool itself. None may leave a process, a file in shared memory,
# a broken result or a false pass.
# shellcheck disable=SC2154,SC2016

load suite

has_file() { compgen -G "$1" >/dev/null; }
has_fired() { (($(chaos inspect chaos-results --json 2>/dev/null | jq '.fired // 0') > 0)); }

# Each starts a command, and returns once it is at that stage.
at_launch() {
    start_chaos run --json -- sh -c 'echo pid $$; while sleep 0.1; do :; done'
    wait_until ranks_are_up 2
}

in_init() {
    start_chaos run --json -- sh -c 'echo pid $$; [ $PMIX_RANK = 0 ] && exec "$0" echoes; exec sleep 100' \
        "$PROGRAMS/unruly"
    wait_until ranks_are_up 2
    wait_until has_file "$(host_dir_of "$(pid_of_rank 0)")/rank-0.*"
}

mid_run() {
    start_chaos run --json -- "$PROGRAMS/unruly" runs_until never
    wait_until ranks_are_up 2
}

in_finalize() {
    start_chaos run --json --fault stall_finalize:rank=1:for=100s -- "$PROGRAMS/unruly" runs_until /
    wait_until ranks_are_up 2
    wait_until has_fired
}

under_gdb() {
    printf '%s\n' "shell touch '$PWD/attached'" 'while 1' end >spin.gdb
    start_chaos run --json --hang-timeout 300ms --gdb-script spin.gdb --fault drop_ats:rank=1:nth=1 -- \
        "$PROGRAMS/unruly" runs_until never
    wait_until test -e attached
}

# at_each_target STAGE SIGNAL...: the signals go to chaos, its guard and mpirun in turn.
at_each_target() {
    local signal target host_dir result
    local -A pid
    for signal in "${@:2}"; do
        for target in ${TARGETS:-chaos guard mpirun}; do
            [[ $target != guard || $signal == KILL ]] || continue # it blocks the others
            echo "SIG$signal to $target"
            rm -rf chaos-results attached
            "$1"
            pid=([chaos]=$background [mpirun]=$(parent_of "$(pid_of_rank 0)"))
            pid[guard]=$(parent_of "${pid[mpirun]}") host_dir=$(host_dir_of "${pid[mpirun]}")
            [ -d "$host_dir" ]
            kill "-$signal" "${pid[$target]}"
            [[ $1 != under_gdb || $target == chaos ]] || kill -INT "$background" # past gdb's 15 s
            finish_chaos
            ((chaos_status != 0))
            wait_until has_no_strays
            [ ! -e "$host_dir" ]
            for result in chaos-results/*/result.json; do
                [[ ! -e $result && $signal$target == KILLchaos ]] || jq -e '.verdict != "pass"' "$result"
            done
        done
    done
}

@test "signals before the ranks use MPI" { at_each_target at_launch INT TERM KILL; }
@test "signals during MPI_Init" { at_each_target in_init INT TERM KILL; }
@test "signals in the middle of a run" { at_each_target mid_run INT TERM KILL; }
# bats test_tags=long
@test "signals during MPI_Finalize" { at_each_target in_finalize INT TERM KILL; }
# bats test_tags=long
@test "signals while gdb is attached" { at_each_target under_gdb INT TERM KILL; }

@test "Ctrl-C exits 130 and SIGTERM 143, each with a saved result" {
    TARGETS=chaos at_each_target mid_run INT
    assert_exit 130
    TARGETS=chaos at_each_target mid_run TERM
    assert_exit 143
    assert_chaos '.interrupted and .verdict == "timeout"'
}

@test "signals to a sweep, as it searches and as it shrinks" {
    local signal stage
    for stage in trials.jsonl findings/1/finding.json; do
        for signal in INT TERM KILL; do
            rm -rf chaos-results
            start_chaos sweep --job get_accumulate --fault backpressure:msg=get_rep --first --no-gdb
            wait_until has_file "chaos-results/*/$stage"
            kill "-$signal" "$background"
            finish_chaos
            ((chaos_status > 128))
            wait_until has_no_strays
            chaos_command report chaos-results
            assert_chaos "(.findings | length) == 1 or \"$stage\" == \"trials.jsonl\""
        done
    done
}

@test "if chaos and its guard are both killed, the ranks end, and a later run clears their files" {
    mid_run
    local mpirun guard host_dir
    mpirun=$(parent_of "$(pid_of_rank 0)") guard=$(parent_of "$mpirun") host_dir=$(host_dir_of "$mpirun")
    kill -STOP "$guard" "$background"
    kill -KILL "$guard" "$background"
    finish_chaos
    wait_until has_no_strays
    touch -d '-2 minutes' "$host_dir"
    quick_run --job p2p
    [ ! -e "$host_dir" ]
}

@test "but it leaves the files of an old run that still lives" {
    start_chaos run --json -- "$PROGRAMS/unruly" runs_until stop
    wait_until ranks_are_up 2
    touch -d '-2 minutes' "$(host_dir_of "$(pid_of_rank 0)")"
    CHAOS_OUT=other quick_run --job p2p
    touch stop
    finish_chaos
    assert_verdict pass
}

# bats test_tags=long
@test "a gdb that hangs is ended, and the verdict stands" {
    under_gdb
    finish_chaos
    assert_verdict hang
    assert_chaos 'any(.notes[]; test("gdb did not finish")) and .stacks != []'
    has_no_strays
}

# with_mount FOLDER OPTIONS SCRIPT: runs the script with a tmpfs there that only it sees.
with_mount() {
    local user=()
    [ "$(id -u)" = 0 ] || user=(--map-root-user)
    mkdir -p "$1"
    PROGRAMS=$PROGRAMS unshare --mount "${user[@]}" bash -c "mount -t tmpfs -o $2 tmpfs $1 || exit; $3" </dev/null 3>&-
}

@test "a read-only or full --out is reported, and nothing starts" {
    local command
    for command in run "sweep --trials 1"; do
        run -125 with_mount out ro "chaos $command --job p2p --out out"
        assert_output --partial "Read-only file system"
        run -125 with_mount out size=64k "cat /dev/zero >out/filler; chaos $command --job p2p --out out"
        assert_output --regexp "cannot write .*: No space left"
    done
}

@test "a disk that fills or turns read-only during a run leaves no partial result, and no exit 0" {
    local accident
    for accident in 'cat /dev/zero >out/filler' 'mount -o bind,ro out out'; do
        rm -f stop && : >up
        run -125 with_mount out size=1m 'chaos run --out out -- sh -c "exec >/dev/null 2>&1; echo >>up; exec $PROGRAMS/unruly runs_until stop" &
            until [ "$(wc -l <up)" = 2 ] || ! kill -0 $!; do sleep 0.05; done; '"$accident"'; touch stop
            wait $!; status=$?; find out -name "*result.json*" -printf "left %f\n"; exit $status'
        assert_output --regexp "cannot write .*result.json"
        refute_output --partial "left result.json"
        refute_output --partial "left .result.json"
    done
    has_no_strays
}

@test "a full /dev/shm is no pass, and is left empty" {
    local size
    for size in 64k 1m 2m; do
        run -125 with_mount /dev/shm "size=$size" 'chaos run --job p2p --timeout 15s; status=$?; ls /dev/shm | sed "s/^/left /"; exit $status'
        assert_line --regexp "^untested: "
        refute_line --regexp '^left '
    done
    has_no_strays
}

@test "results and records are closed to other users, whatever the umask" {
    umask 0
    start_chaos run --json --fiu -- "$PROGRAMS/unruly" runs_until stop
    wait_until ranks_are_up 2
    assert_equal "$(stat -c %a chaos-results/* "$(host_dir_of "$(pid_of_rank 0)")" | xargs)" "700 700"
    assert_equal "$(stat -c %a "${TMPDIR:-/tmp}/fiu-ctrl-$(pid_of_rank 0).in")" 600
    touch stop
    finish_chaos
    assert_verdict pass
}

@test "a rank refuses a directory for records that others can write to" {
    mkdir -m 777 planted
    quick_run -- env "CHAOS_HOST_DIR=$PWD/planted" "$PROGRAMS/unruly" echoes
    assert_verdict untested
    assert_chaos '.output | test("is not a private directory")'
    assert_equal "$(ls planted)" ""
}

@test "ranks that fork and ignore SIGTERM are ended" {
    quick_run -- "$PROGRAMS/unruly" forks_and_resists
    assert_verdict pass
    has_no_strays
    quick_run -- "$PROGRAMS/unruly" forks_and_resists and_hangs
    assert_verdict hang
    has_no_strays
}

@test "a flood of output is cut, and its end is kept" {
    quick_run -- "$PROGRAMS/unruly" floods_output
    assert_verdict pass
    (($(rank_output 0 | wc -c) < 64 << 20))
    rank_output 0 | grep -ac 'was left out here'
}

@test "a rank that scribbles on its record never passes" {
    local byte
    for byte in 0 65 255; do
        quick_run --timeout 20s -- "$PROGRAMS/unruly" scribbles "$byte"
        assert_verdict untested
    done
    has_no_strays
}

@test "an --out that cannot be written is reported" {
    touch file
    run -125 chaos run --out file/results
    assert_output --partial "cannot make the directory"
}

@test "eight commands share one --out" {
    seq 8 | xargs -P8 -I{} chaos run --job p2p --seed {} >/dev/null 3>&-
    assert_equal "$(jq -s -c 'map(select(.verdict == "pass").seed) | sort' chaos-results/*/result.json)" "[1,2,3,4,5,6,7,8]"
}

# Prints which of its two segments the job has left, and removes them.
take_segments() {
    local private keyed
    read -r private keyed < <(cat "$1"/*/output/rank-0.txt)
    ! ipcrm -m "$private" 2>/dev/null || echo private
    ! ipcrm -m "$keyed" 2>/dev/null || echo keyed
}

@test "a private System V segment goes with a rank that is cut short, and no other does" {
    CHAOS_OUT=ended quick_run -- "$PROGRAMS/unruly" leaves_segments
    assert_equal "$(take_segments ended | xargs)" "private keyed"
    assert_verdict pass
    CHAOS_OUT=hung quick_run -- "$PROGRAMS/unruly" leaves_segments and_hangs
    assert_equal "$(take_segments hung | xargs)" keyed
    assert_verdict hang
}
