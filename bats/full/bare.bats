#!/usr/bin/env bats
# UCX with no MPI: one process, a server and its client, and UCT alone. The servers listen on every
# interface, so all of this runs in a network namespace.
# shellcheck disable=SC2154

load ../suite
load ../stack

setup_file() { use_stack; }

# perftest VERDICT 'TEST OPTIONS' [OPTION]...: with its control.
perftest() {
    local server="ucx_perftest $2 -n 300 -w 10" client
    read -ra client <<<"$server 127.0.0.1"
    control --server "$server" -- "${client[@]}" || return
    quick_run --hang-timeout 200ms "${@:3}" --server "$server" -- "${client[@]}"
    assert_verdict "$1" || return
    assert_fired
}

@test "with no launcher, the workers of one process are each other's peers" {
    control --launcher none -- "$PROGRAMS/two_workers"
    quick_run --launcher none --fault drop_ats -- "$PROGRAMS/two_workers"
    assert_chaos '.verdict == "hang" and .np == 1 and .cause == "lost_message"'
    assert_explanation "worker 0 waits for worker 1: send, 1 MiB"
}

@test "a server and its client hang on a lost message, with both stacks, and pass on a late one" {
    perftest hang '-t tag_lat' --fault drop_msg:msg=eager:nth=50
    assert_chaos '.cause == "lost_message" and ([.stacks[].ranks[]] | unique) == [0, 1]'
    assert_explanation "rank 0 is the server"
    perftest pass '-t tag_lat' --fault delay_msg:msg=eager:nth=50
}

@test "--ready takes a port or a line, and a server that is never ready is untested" {
    local client=(ucx_perftest 127.0.0.1 -t tag_lat -n 10 -w 1 -p 4711)
    quick_run --server 'ucx_perftest -p 4711' --ready 4711 -- "${client[@]}"
    assert_verdict pass
    quick_run --server 'ucx_perftest -p 4711' --ready 'Waiting for connection' -- "${client[@]}"
    assert_verdict pass
    quick_run --server 'echo no licence; exit 3' -- "${client[@]}"
    assert_chaos '.verdict == "untested" and (.output | contains("no licence"))'
}

@test "endpoints that are made through a listener know their peer" {
    gives pass 'delay_msg rank=1 peer=0 for=100us' ucp_client_server tcp
    gives pass 'delay_msg rank=0 peer=1 for=100us' ucp_client_server tcp
}

@test "UCT alone gets faults on its links, its completions and its system calls" {
    perftest pass '-t am_bw -x posix -d memory' --fault 'delay_msg msg=am rank=1 peer=0 nth=20'
    perftest pass '-t am_bw -x posix -d memory' --fault 'backpressure every=50 for=100us'
    perftest hang '-t am_lat -x posix -d memory' --fault 'drop_msg rank=1 nth=20'
    assert_chaos '.cause == "lost_message" and .culprits == [0] and .waits[0].op == "uct_worker_progress"'
    perftest pass '-t get -x cma -d memory -D zcopy' --fault 'delay_completion nth=20'
    perftest pass '-t am_bw -x tcp -d lo' --fault 'short_read every=7'
}

@test "a server and its client are swept, and replayed" {
    chaos_sweep --trials 10 --server ucx_perftest -- ucx_perftest 127.0.0.1 -t tag_lat -n 100 -w 10
    assert_no_findings
    assert_exit 0
    perftest hang '-t tag_lat' --fault drop_msg:msg=eager:nth=50
    chaos_replay "$(chaos_get .schedule)" --no-gdb --expect hang
    assert_exit 0
}
