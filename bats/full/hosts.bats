#!/usr/bin/env bats
# Jobs on three hosts. Ranks go round the hosts: 0 and 3 are on node1, where the
# command runs, 1 and 4 on node2, and 2 and 5 on node3.
# shellcheck disable=SC2154,SC2016

load ../suite
load ../manual
load hosts

EVERYWHERE=(--host 'node1:2,node2:2,node3:2' --map-by node --bind-to none --np 6)

setup() {
    enter_test
    start_hosts "$BATS_TEST_TMPDIR" 3
}

teardown() {
    leave_test
    stop_hosts
}

start_endless_job() {
    start_chaos run --json --no-gdb "${EVERYWHERE[@]}" -- "$PROGRAMS/unruly" runs_until "$PWD/stop"
    wait_until ranks_are_up 6
}

@test "the hosts share no name, pids, clock or shared memory" {
    assert_equal "$(on node2 hostname)" node2
    on node2 touch /dev/shm/mine
    on node3 test ! -e /dev/shm/mine
    assert_not_equal "$(on node2 readlink /proc/self/ns/pid)" "$(readlink /proc/self/ns/pid)"
    on node2 grep -q '^monotonic *200000 ' /proc/self/timens_offsets
}

@test "the manual's command for several hosts works" {
    printf 'node%s slots=2\n' 1 2 3 >hosts
    stage_reader
    follow clusters
}

@test "a host file passes through, faults fire on every host, and the run replays" {
    printf 'node%s slots=2\n' 1 2 3 >hosts
    control --hostfile hosts --np 6 --job collectives
    quick_run --hostfile hosts --np 6 --job collectives --fault delay_msg:rank=0:nth=2 \
        --fault delay_msg:rank=2:nth=2 --fault delay_msg:rank=5:nth=2
    assert_verdict pass
    assert_chaos '[.faults[].fired] == [1, 1, 1]'
    cd /
    chaos_replay "$(chaos_get .schedule)"
    assert_chaos '.verdict == "pass" and .fired == 3'
    assert_nothing_left
}

@test "a hang whose culprit is remote is explained, with its stack, gdb and core" {
    control "${EVERYWHERE[@]}" -- "$PROGRAMS/hangs" healthy
    chaos_run "${EVERYWHERE[@]}" --core -- "$PROGRAMS/hangs" wrong_tag
    assert_verdict hang
    assert_culprits 1
    assert_explanation "near miss: rank 2 sent tag 7"
    assert_chaos '.processes[0].host == "node2" and ([.stacks[].ranks[]] | unique) == [range(6)]'
    assert_chaos '.waits[0].where | startswith("cases.h:")'
    grep -q '^#.* wrong_tag ' "$(chaos_get '.gdb[0]')"
    [ -s "$(chaos_get '.cores[0]')" ]
    assert_nothing_left
}

@test "a message lost between two remote hosts is traced, on one clock" {
    control "${EVERYWHERE[@]}" --job p2p
    quick_run "${EVERYWHERE[@]}" --job p2p --fault drop_msg:rank=1:msg=rts:nth=1
    assert_chaos '.cause == "lost_message" and .culprits == [2]'
    assert_explanation "rank 1 sent"
    # shellcheck disable=SC2016 # a variable of jq's
    assert_chaos '.seconds as $total | all(.timeline[].seconds; . > 0 and . < $total)'
}

@test "the command's own host may have no rank" {
    gives crash dup_ats alltoall shm --host node2:2,node3:2 --bind-to none --np 4
    assert_frame ucp_rndv_ats_handler
    assert_nothing_left
}

@test "the user's own mpirun line reaches other hosts" {
    quick_run -- mpirun --host node2,node3 -np 1 "$PROGRAMS/unruly" segfaults : -np 1 "$PROGRAMS/unruly" segfaults
    assert_verdict crash
    assert_culprits 1
    assert_frame write_through_null
    assert_nothing_left
}

@test "a remote rank's exit, abort and silent death each have their verdict" {
    quick_run "${EVERYWHERE[@]}" -- "$PROGRAMS/unruly" exits 3
    assert_chaos '.verdict == "error" and .culprits == [1]'
    quick_run "${EVERYWHERE[@]}" -- "$PROGRAMS/unruly" aborts 9
    assert_chaos '.verdict == "error" and .culprits == [1]'
    quick_run "${EVERYWHERE[@]}" -- "$PROGRAMS/unruly" is_killed
    assert_chaos '.verdict == "crash" and .culprits == [1]'
    assert_nothing_left
}

@test "a pause lasts until a rank on another host reaches a point" {
    local first=pause:rank=1:point=ucp/api/tag_send/enter:nth=1:for=forever:until_rank=2
    control "${EVERYWHERE[@]}" --job p2p
    chaos_run "${EVERYWHERE[@]}" --job p2p --fault "$first:until=ucp/api/tag_send/leave"
    assert_verdict pass
    assert_fired
    quick_run "${EVERYWHERE[@]}" --job p2p --fault "$first:until=ucp/eager/recv"
    assert_verdict hang
    assert_culprits 1
}

@test "stall_flush stalls a peer on another host" {
    holds 'stall_flush rank=1 nth=2' rma shm "${EVERYWHERE[@]}"
    assert_culprits 2
}

@test "a sweep runs over the hosts" {
    chaos_sweep "${EVERYWHERE[@]}" --job p2p --fault delay_msg --fault backpressure --trials 4
    assert_no_findings
    assert_chaos '.coverage.fired != []'
    assert_nothing_left
}

@test "what every host writes is undone, but for a file on a host's own disk, which is named" {
    local job=(--isolate "${EVERYWHERE[@]}" -- sh -ec 'hostname >>"$1"; echo new >input; exec "$0" healthy' "$PROGRAMS/hangs")
    echo old | tee log >input
    quick_run "${job[@]}" log
    assert_verdict pass
    assert_equal "$(cat log input)" $'old\nold'
    quick_run "${job[@]}" /run/log
    assert_exit 125
    assert_explanation "/run/log (it is on a disk of host node3)"
    on node1 test ! -e /run/log
}

@test "inspect sees every host" {
    start_endless_job
    chaos_command inspect chaos-results
    assert_chaos '([.stacks[].ranks[]] | unique) == [range(6)]'
    touch stop
    finish_chaos
    assert_verdict pass
}

# vanishes [COMMAND]...: node3 goes, after the command has run on node1.
vanishes() {
    start_endless_job
    on node1 "${@:-true}"
    stop_host node3
    finish_chaos
    assert_verdict error
    assert_culprits 2,5
    assert_explanation "host node3 has vanished"
    assert_nothing_left
}

@test "a host that vanishes without a word is reported as such" { vanishes ip link set port3 down; }
@test "so is one whose connections are reset as it goes" { vanishes; }

# leaves_nothing SIGNAL PID
leaves_nothing() {
    kill "-$1" "$2"
    finish_chaos
    ((chaos_status != 0))
    assert_nothing_left
}

@test "SIGTERM to chaos cleans up on every host" {
    start_endless_job
    leaves_nothing TERM "$background"
    assert_chaos '.interrupted and .np == 6'
}

@test "SIGKILL to chaos cleans up on every host" {
    start_endless_job
    leaves_nothing KILL "$background"
}

@test "SIGKILL to mpirun cleans up on every host" {
    start_endless_job
    leaves_nothing KILL "$(ps -o ppid= -p "$(pid_of_rank 0)" | xargs)"
    assert_verdict 'error|crash'
}

has_watcher_and_keeper() { [ "$(on node2 pgrep --count --exact chaos)" = 2 ]; }

@test "a watcher that is killed is replaced, and the run goes on" {
    start_endless_job
    wait_until has_watcher_and_keeper
    on node2 kill -KILL "$(on node2 pgrep --newest --exact chaos)"
    wait_until has_watcher_and_keeper
    touch stop
    finish_chaos
    assert_verdict pass
    assert_nothing_left
}

@test "a watcher that is told to end takes its ranks along, and that is no pass" {
    local signal
    for signal in INT TERM; do
        rm -rf chaos-results
        start_endless_job
        wait_until has_watcher_and_keeper
        on node2 kill "-$signal" "$(on node2 pgrep --newest --exact chaos)"
        finish_chaos
        assert_verdict error
        assert_explanation "host node2"
        assert_nothing_left
    done
}

@test "an --out that another host cannot see is named as the cause" {
    CHAOS_OUT=/run/results quick_run "${EVERYWHERE[@]}" --job p2p
    assert_verdict untested
    assert_chaos '.output | test("--out must be shared by all hosts")'
}

is_dead() { [ -z "$(on "$1" grep -s "^State:.[^Z]" "/proc/$2/status")" ]; }

@test "a rank that dies before its watcher is told to end is the cause, as under a batch system" {
    start_endless_job
    wait_until has_watcher_and_keeper
    local watcher launcher
    watcher=$(on node2 pgrep --newest --exact chaos) launcher=$(ps -o ppid= -p "$(pid_of_rank 0)" | xargs)
    # Held, so that mpirun and chaos cannot end the run in between.
    kill -STOP "$background" "$launcher"
    on node2 kill -KILL "$(pid_of_rank 1)"
    wait_until is_dead node2 "$(pid_of_rank 1)"
    on node2 kill -TERM "$watcher"
    wait_until is_dead node2 "$watcher"
    kill -CONT "$launcher" "$background"
    finish_chaos
    assert_chaos '.verdict == "crash" and .culprits == [1]'
}
