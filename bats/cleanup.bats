#!/usr/bin/env bats
# Faults in the tool itself. None may leave a process, a file in shared memory,
# a broken result or a false pass.
# shellcheck disable=SC2154

load suite

# signal_leaves_nothing SIGNAL chaos|mpirun|guard
signal_leaves_nothing() {
    local host_dir launcher target result
    start_chaos run --json --np 3 -- "$PROGRAMS/unruly" runs_until never
    wait_until ranks_are_up 3
    host_dir=$(host_dir_of "$(pid_of_rank 0)")
    launcher=$(ps -o ppid= -p "$(pid_of_rank 0)" | xargs)
    [ -d "$host_dir" ]
    case $2 in
    chaos) target=$background ;;
    mpirun) target=$launcher ;;
    guard) target=$(ps -o ppid= -p "$launcher" | xargs) ;;
    esac
    kill "-$1" "$target"
    finish_chaos
    ((chaos_status != 0))
    wait_until has_no_strays
    [ ! -e "$host_dir" ]
    for result in chaos-results/*/result.json; do
        [ ! -e "$result" ] || jq -e '.verdict != "pass"' "$result"
    done
}

@test "Ctrl-C" { signal_leaves_nothing INT chaos && assert_exit 130; }
@test "SIGTERM saves a result" { signal_leaves_nothing TERM chaos && assert_chaos .interrupted; }
@test "SIGKILL to chaos" { signal_leaves_nothing KILL chaos; }
@test "SIGKILL to mpirun" { signal_leaves_nothing KILL mpirun; }
@test "SIGTERM to mpirun" { signal_leaves_nothing TERM mpirun; }
@test "SIGKILL to the guard" { signal_leaves_nothing KILL guard; }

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
        assert_verdict 'untested|error|crash'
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
