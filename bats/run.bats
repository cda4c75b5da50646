#!/usr/bin/env bats
# chaos run: verdicts, exit codes, files, gdb and clean-up.
# shellcheck disable=SC2154,SC2016,SC2034

load suite

@test "a crash's signature holds no address, pid or rank, and its replay has the same" {
    chaos_run --fault dup_ats --expect crash
    assert_exit 0
    assert_chaos '(.signature | test("0x|[0-9]{3}|rank") | not) and .bug == false and (.gdb | length) > 0'
    local signature directory
    signature=$(chaos_get .signature) directory=$(chaos_get .dir)
    [ -s "$directory/result.json" ]
    [ -s "$directory/stacks.txt" ]
    grep -q Assertion "$directory/output/rank-$(chaos_get '.culprits[0]').txt"
    chaos_replay "$(chaos_get .schedule)" --repeat 2 --no-gdb
    assert_exit 1
    assert_chaos --arg first "$signature" '.runs == 2 and .reproduced == 2 and .signature == $first'
}

@test "delay_ats and a finite stall_flush pass" {
    local fault
    for fault in delay_ats stall_flush; do
        chaos_run --fault "$fault"
        assert_verdict pass
        assert_fired
        assert_exit 0
    done
}

@test "drop_completion, drop_ats and an endless stall_flush hang, with gdb's output saved" {
    local spec
    for spec in drop_completion drop_ats stall_flush:for=forever; do
        chaos_run --fault "$spec"
        assert_verdict hang
        assert_exit 1
        grep -q '^#.* main ' "$(chaos_get '.gdb[0]')"
        assert_chaos '.culprits[0] as $rank | .gdb[0] | endswith("rank-\($rank).txt")'
        control --job "$(chaos_get .job)"
    done
    has_no_strays
}

@test "a stalled peer keeps the flush itself waiting" {
    quick_run --fault stall_flush:for=forever
    assert_culprits 1
    assert_chaos 'any(.waits[]; .rank == 0 and .op == "MPI_Win_flush" and .peer == 1)'
}

@test "race_freelist passes the locked job and fails the unlocked one" {
    gives pass race_freelist threads shm
    gives corrupt race_freelist:for=20ms threads_unlocked shm
    assert_explanation "lost element"
}

@test "a fault that never fires gives not_fired, and says why" {
    chaos_run --fault dup_ats --transport tcp --expect not_fired
    assert_verdict not_fired
    assert_exit 125
    assert_explanation "msg=rtr"
    chaos_run --fault dup_ats:nth=100000
    assert_verdict not_fired
    assert_explanation "triggers chose none"
}

@test "a job that never uses UCX, or never starts, is untested" {
    chaos_run --fault dup_ats -- true
    assert_verdict untested
    assert_exit 125
    chaos_run -- ./no-such-program
    assert_verdict untested
    OMPI_MCA_pml=ob1 chaos_run --job p2p
    assert_verdict untested
    assert_explanation "never used UCX"
    OMPI_MCA_pml=missing chaos_run --job p2p
    assert_verdict untested
    assert_explanation "failed before it had started UCX"
}

@test "the same seed makes the same decisions, and another makes others" {
    local seed fired=()
    for seed in 1 1 2; do
        chaos_run --job flood --seed "$seed" --fault pause:point=ucp/api/tag_send/enter:for=1us:prob=0.5
        fired+=("$(chaos_get .fired)")
    done
    assert_equal "${fired[0]}" "${fired[1]}"
    assert_not_equal "${fired[0]}" "${fired[2]}"
}

@test "filters and triggers count as documented" {
    local sends=pause:point=ucp/api/tag_send/enter:for=1us:size=2k
    chaos_run --job flood --fault "$sends" --fault "$sends:every=100" --fault "$sends:after=1990" \
        --fault "$sends:times=3:rank=1:peer=0" --fault "$sends:rank=0"
    assert_chaos '[.faults[].fired] == [2000, 20, 10, 3, 0]'
}

@test "counters outlive a SIGKILL, and the rank that a fault kills is no crash" {
    chaos_run --fault kill_rank:nth=5 --job p2p
    assert_verdict error
    assert_chaos '.bug == false and .faults[0].reached == 5 and .faults[0].fired == 1'
}

@test "each way for a program to end has its verdict" {
    quick_run --np 3 -- "$PROGRAMS/unruly" segfaults
    assert_verdict crash
    assert_culprits 1
    assert_chaos '.stacks[0].frames[0] == "write_through_null" and (.signature | test("SIGSEGV"))'
    quick_run --np 3 -- "$PROGRAMS/unruly" is_killed
    assert_verdict crash
    assert_culprits 1
    quick_run -- "$PROGRAMS/unruly" aborts 9
    assert_verdict error
    quick_run --corrupt-exit 9 -- "$PROGRAMS/unruly" exits 9
    assert_verdict corrupt
    quick_run -- "$PROGRAMS/unruly" finds_wrong_data
    assert_verdict corrupt
    quick_run -- "$PROGRAMS/unruly" exits 0
    assert_verdict error
    assert_explanation "exited early"
}

@test "crashes that differ are grouped, the first one first" {
    quick_run --np 3 -- "$PROGRAMS/unruly" fails_twice
    assert_chaos '(.stacks | length) >= 1 and .stacks[0].ranks == .culprits'
    assert_chaos 'all(.stacks[]; (.ranks == [2] and .frames[0] == "write_through_null") or
        (.ranks == [0] and (.ending | test("SIGABRT"))))'
}

@test "the user's own mpirun line runs, with two programs" {
    quick_run --fault dup_ats -- mpirun -np 1 "$PROGRAMS/hangs" healthy : -np 2 "$PROGRAMS/hangs" healthy
    assert_verdict crash
    assert_chaos '.np == 3'
}

@test "arguments, directory and environment reach the program, in a replay too" {
    local word=$'a "b" \'c\' $HOME #\\ \xc3\xa9' here="$BATS_TEST_TMPDIR/a dir's \$name"
    mkdir "$here"
    cd "$here"
    GREETING=hello CHAOS_OUT="$here/o ut" chaos_run -- "$PROGRAMS/unruly" echoes "$word"
    assert_equal "$(rank_output 1)" "[$word] in $here with hello"
    cd /
    GREETING=again chaos_replay "$(chaos_get .schedule)"
    assert_equal "$(rank_output 1)" "[$word] in $here with again"
}

@test "bad input exits 2 with its cause, before anything starts" {
    refuses() {
        run -2 chaos run "${@:2}"
        assert_output --partial "$1"
    }
    refuses "did you mean dup_ats" --fault dup_atz
    refuses "unknown key 'rnk'" --fault dup_ats:rnk=1
    refuses "did you mean alltoall" --job altoall
    refuses "a program of your own goes after" --job ./solver
    refuses "has no unit" --fault delay_ats:for=20
    refuses "rank 4 is out of range" --fault dup_ats:rank=4 --np 4
    refuses "of memory" --np 60000
    refuses "--ucx instrumented" --fault race_freelist --ucx system
    printf 'dup_ats\r\ndelay_ats prob=0,5\r\n' >bad.chaos
    refuses "bad.chaos:2: prob=0,5" --schedule bad.chaos
    run -2 chaos replay /dev/null
    assert_output --partial "names no fault and no job"
    [ ! -e chaos-results ]
}

@test "--dry-run launches nothing, and the caller's settings win" {
    UCX_TLS=sysv,self chaos_run --dry-run --np 3 --fault dup_ats
    assert_chaos '.argv[0] == "mpirun" and ([.environment[] | select(startswith("UCX_TLS="))] == ["UCX_TLS=sysv,self"])'
    [ ! -e chaos-results ]
}

@test "list knows faults, points, jobs and scenarios" {
    local kind
    for kind in faults points jobs scenarios; do
        chaos_command list "$kind"
        assert_chaos "(.$kind | length) >= 5 and all(.${kind}[]; .help != \"\")"
    done
    chaos_command list --ucx system
    assert_chaos '[.faults[] | select(.name == ("dup_ats", "race_freelist")).available] == [true, false]'
}

@test "progress shows on a terminal" {
    run script -qec "chaos run --no-gdb --hang-timeout 1s --fault drop_ats" /dev/null </dev/null 3>&-
    assert_output --partial "ranks up"
}

@test "--gdb-script adds commands and --core saves the culprit's core" {
    printf '%s\n' 'printf "answer %d\n", 6 * 7' >extra.gdb
    chaos_run --hang-timeout 500ms --gdb-script extra.gdb --core --np 4 -- "$PROGRAMS/hangs" wrong_tag
    grep -q 'answer 42' "$(chaos_get '.gdb[0]')"
    assert_chaos '(.cores | length) == 1 and (.cores[0] | endswith("core.1"))'
    [ -s "$(chaos_get '.cores[0]')" ]
}

@test "with no gdb on PATH it says so, and still gives its verdict" {
    mkdir bin
    ln -s "$(command -v mpirun)" "$(command -v jq)" "$(command -v ssh || command -v true)" bin
    chaos_json=$(PATH=$PWD/bin OMPI_MCA_plm=isolated "$CHAOS" run --json --hang-timeout 500ms --fault drop_ats </dev/null 3>&-) || true
    assert_verdict hang
    assert_chaos '.gdb == [] and any(.notes[]; test("gdb is not on PATH")) and .stacks != []'
}

@test "where ptrace is refused it says so, and still explains the hang" {
    chaos_json=$("$PROGRAMS/no_ptrace" "$CHAOS" run --json --hang-timeout 500ms --np 4 -- \
        "$PROGRAMS/hangs" wrong_tag </dev/null 3>&-) || true
    assert_verdict hang
    assert_culprits 1
    assert_chaos 'any(.notes[]; test("ptrace was refused"))'
}

@test "--hold keeps the job, and prints how to attach" {
    start_chaos run --hold --no-gdb --hang-timeout 500ms --np 4 -- "$PROGRAMS/hangs" wrong_tag
    wait_until grep -q holding stderr
    kill -0 "$(sed -n 's/^rank 1: .*gdb -p //p' stderr)"
    kill -INT "$background"
    finish_chaos
    assert_exit 1
    has_no_strays
}

@test "inspect explains a running job, and leaves it running" {
    start_chaos run --json --np 3 -- "$PROGRAMS/unruly" runs_until stop
    wait_until ranks_are_up 3
    chaos_command inspect chaos-results
    assert_chaos '.verdict == "running" and ([.stacks[].ranks[]] | unique) == [0, 1, 2]'
    chaos_command inspect --pid "$(ps -o ppid= -p "$(pid_of_rank 0)" | xargs)"
    assert_frame runs_until
    touch stop
    finish_chaos
    assert_verdict pass
}

@test "inspect names the culprits again right after it has named them" {
    names_culprits() {
        chaos_command inspect chaos-results
        [ "$(chaos_get .cause)" = unmatched_receive ]
    }
    start_chaos run --json --np 4 --hang-timeout 60s -- "$PROGRAMS/hangs" wrong_tag
    wait_until names_culprits
    chaos inspect chaos-results >/dev/null
    names_culprits
    kill "$background"
    finish_chaos
}

@test "doctor finds this machine fit" {
    chaos_command doctor
    assert_exit 0
    assert_chaos 'all(.checks[]; .status == "ok" or .remedy != null) and any(.checks[]; .name == "tcp" and .status == "ok")'
}

@test "doctor names what is wrong, with its remedy" {
    lacks() { assert_chaos "any(.checks[]; .name == \"$1\" and .status == \"$2\" and (.remedy | test(\"$3\")))"; }
    chaos_json=$(ulimit -n 256 && PATH=$PWD "$PROGRAMS/no_ptrace" "$CHAOS" doctor --json </dev/null 3>&-) || chaos_status=$?
    assert_exit 1
    lacks mpi problem "install Open MPI"
    lacks gdb warning "install gdb"
    lacks ptrace warning ptrace_scope
    lacks "file limit" warning "ulimit -n"
    UCX_TLS=no_such_transport chaos_command doctor
    lacks shm problem "unset stray UCX"
}

@test "a schedule saved in any usual way gives the same run" {
    local saved expected
    printf 'delay_ats rank=0-1 for=2ms\ndup_ats:nth=2\n' >plain.chaos
    expected=$(chaos run --dry-run --schedule plain.chaos)
    for saved in '\xef\xbb\xbfdelay_ats rank=0-1 for=2ms\r\n\r\ndup_ats:nth=2\r\n' \
        '\n\tDelay-ATS\tRank = 0-1\tFOR = 2MS  \n\ndup-ats : nth=2'; do
        printf %b "$saved" >saved.chaos
        assert_equal "$(chaos run --dry-run --schedule saved.chaos)" "$expected"
    done
}

@test "past a limit, a schedule is refused with that limit" {
    yes dup_ats | head -n 257 >many.chaos
    run -2 chaos run --schedule many.chaos
    assert_output --partial "many.chaos:257: a schedule holds at most 256 faults"
    run -2 chaos run --schedule /dev/zero
    assert_output --partial "at most 4 MiB"
    run -2 chaos run --np 65537
    assert_output --partial "from 1 to 65536"
}

@test "idle ranks are eased only where they outnumber the cores, and --no-ease turns that off" {
    local crowd=$(($(nproc) + 1))
    quick_run --np 1 -- "$PROGRAMS/unruly" echoes
    assert_chaos '.verdict == "pass" and .eased == false'
    quick_run --np "$crowd" --job p2p
    assert_chaos '.verdict == "pass" and .eased'
    quick_run --np "$crowd" --job p2p --no-ease
    assert_chaos '.verdict == "pass" and .eased == false'
    quick_run --np "$crowd" --job p2p --no-ease --dry-run
    assert_chaos 'all(.environment[]; test("^HWLOC|yield") | not)'
}

@test "standard input reaches rank 0, and a file reaches each trial of a sweep" {
    echo input | chaos run -- "$PROGRAMS/unruly" reads_input 3>&-
    echo input >file
    chaos run -- sh -c "exec $PROGRAMS/unruly reads_input" <file 3>&-
    chaos sweep --fault audit_mpi --trials 3 -- "$PROGRAMS/unruly" reads_input <file 3>&-
    quick_run -- "$PROGRAMS/unruly" reads_input
    assert_verdict error
}

@test "a fatal MPI error is named" {
    quick_run -- "$PROGRAMS/unruly" truncates
    assert_chaos '.verdict == "error" and (.output | test("MPI_ERR_TRUNCATE"))'
    assert_chaos '.explanation | test("had room for [0-9]+ bytes, and rank [01] sent [0-9]+ with tag [0-9]+")'
}

@test "--directory starts a replay in another place" {
    mkdir other
    quick_run -- "$PROGRAMS/unruly" echoes
    chaos_replay "$(chaos_get .schedule)" --directory other
    [[ $(rank_output 0) == *" in $PWD/other with"* ]]
    run -2 chaos replay "$(chaos_get .schedule)" --directory missing
}
