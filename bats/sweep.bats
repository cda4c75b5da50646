#!/usr/bin/env bats
# Sweeps, shrinking and reports.
# shellcheck disable=SC2154,SC2016,SC2034

load suite

has_trials() { [ "$(cat chaos-results/*/trials.jsonl 2>/dev/null | wc -l)" -gt "$1" ]; }

@test "with no hint, a sweep finds a real bug, shrinks it and leaves a test" {
    chaos_sweep --job get_accumulate --first --trials 2000
    assert_exit 1
    assert_chaos '.findings[0] | .verdict == "corrupt" and (.specs | length) == 1 and .count >= 1'
    run -0 bats "$(chaos_get '.findings[0].test')"
    assert_line --regexp '^ok 2 .*passes with no fault'
    chaos_replay "$(chaos_get '.findings[0].schedule')" --repeat 3 --no-gdb
    assert_chaos '.reproduced >= 2'
}

# bats test_tags=long
@test "a sweep finds planted bugs, and nothing in their fixed versions" {
    local name
    for name in reuses_send_buffer trusts_wildcard_order; do
        chaos_sweep --np 3 --first --trials 400 --no-shrink --no-gdb -- "$PROGRAMS/races" "$name"
        assert_chaos '(.findings | length) == 1'
        chaos_sweep --np 3 --trials 15 -- "$PROGRAMS/races" "$name" fixed
        assert_no_findings
    done
}

# bats test_tags=long
@test "correct jobs pass random legal schedules" {
    # This one shows a known bug of pml/ucx: see results/README.md.
    local faults
    mapfile -t faults < <(chaos list --json | jq -r '.faults[] | select(.class == "legal" and .available).name |
        select(. != "audit_freelist") | "--fault=" + .')
    chaos_sweep --job alltoall,send_modes,probe,persistent,ucp_flush \
        --transport shm,tcp --trials 640 "${faults[@]}"
    assert_no_findings
    assert_exit 0
    assert_chaos '.looped > .trials / 2 and (.coverage.fired | length) > 30 and .coverage.never_reached != []'
}

# bats test_tags=long
@test "rounds do not fill a socket that one launch leaves room in" {
    chaos_sweep --job rma --transport tcp --fault socket_full --trials 250
    assert_exit 0
    assert_chaos '.looped > 200 and .unconfirmed == []'
}

@test "a job that fails with no fault exits 125" {
    chaos_sweep --trials 5 -- "$PROGRAMS/unruly" segfaults
    assert_exit 125
    assert_chaos '.trials == 0 and (.untested | test("does not pass with no fault"))'
}

@test "an outcome that its class excuses is recorded, and is no finding" {
    chaos_sweep --matrix --job p2p,alltoall --np 2,3 --fault dup_ats --fault delay_ats
    assert_exit 0
    assert_chaos '.trials == 8 and .findings == [] and .expected == 4 and (.cells | length) == 4'
    chaos_replay "$(chaos_get '.excused[0].schedule')" --no-gdb
    assert_verdict crash
}

@test "the exhaustive mode tries each hit until nothing fires" {
    chaos_sweep --exhaustive --job alltoall --np 2 --fault delay_ats:for=1ms --parallel 1
    assert_chaos '.table[0].outcomes == {"pass": 3, "not_fired": 1}'
}

# bats test_tags=long
@test "shrink leaves the one fault that matters, on fewer ranks" {
    printf '%s\n' '@job alltoall' '@np 6' delay_msg:every=5 shuffle_freelist dup_ats slow_rank:rank=1:times=2 >big.chaos
    chaos_command shrink big.chaos --no-gdb
    assert_exit 0
    assert_chaos '.np < 6 and (.specs | length) == 1 and (.specs[0] | startswith("dup_ats"))'
    echo delay_ats >harmless.chaos
    chaos_command shrink harmless.chaos
    assert_exit 125
}

@test "a killed sweep is readable, and resumes with no trial lost or repeated" {
    start_chaos sweep --job p2p --trials 100000
    wait_until has_trials 10
    kill -KILL "$background"
    finish_chaos
    wait_until has_no_strays
    printf '{"format":1,"index":99' | tee -a chaos-results/*/trials.jsonl
    chaos_command report chaos-results
    local total=$(($(chaos_get .trials) + 10))
    CHAOS_OUT=chaos-results chaos_sweep --job p2p --trials "$total" --resume
    assert_chaos ".trials == $total"
    jq -se "map(select(.control | not).index) | unique | length == $total" chaos-results/*/trials.jsonl
}

@test "a sweep that runs out of disk says so, and resumes" {
    run -125 bash -c 'trap "" XFSZ; chaos sweep --job p2p --trials 100000 & pid=$!
        until [ -s "$(echo chaos-results/*/trials.jsonl)" ] || ! kill -0 $pid; do sleep 0.05; done
        prlimit --pid $pid --fsize=20000; wait $pid' </dev/null 3>&-
    assert_output --partial "--resume"
    chaos_command report chaos-results
    CHAOS_OUT=chaos-results chaos_sweep --resume --trials $(($(chaos_get .trials) + 5))
    assert_no_findings
}

@test "shards split the trials, and report merges them" {
    chaos_sweep --job p2p --trials 7 --shard 1/2
    chaos_sweep --job p2p --trials 5 --shard 2/2
    chaos_command report chaos-results
    assert_chaos '.trials == 12 and (.dirs | length) == 2'
    assert_chaos '.left_out != [] and .left_out - [.table[].fault] == .left_out'
    jq -se 'map(select(.control | not).index) | unique | length == 12' chaos-results/*/trials.jsonl
}

@test "a program's output stays text in every report" {
    chaos_run --no-gdb -- "$PROGRAMS/unruly" aborts '9 $(touch pwned) `touch pwned`'
    chaos report chaos-results --format junit >report.xml || assert_equal $? 1
    run -0 xmllint --xpath 'string(//failure)' report.xml
    assert_output --partial '<script>alert("&")</script>'
    assert_output --partial "chaos replay "
    run -1 chaos report chaos-results --format tap
    assert_line --index 2 --regexp '^not ok 1 '
    assert_output --partial 'replay: "chaos replay '
    run -1 chaos report chaos-results
    refute_output --partial $'\033'
    chaos report chaos-results --format html >report.html || assert_equal $? 1
    run -1 grep '<script' report.html
    chaos report chaos-results --format bats >report.bats || assert_equal $? 1
    run -0 bats report.bats
    [ ! -e pwned ]
}

@test "the trace has a track for each rank, the faults, and arrows from RTS to ATS" {
    chaos_run --fault delay_ats --np 4
    chaos_json=$(chaos report chaos-results --format trace)
    assert_chaos '[.traceEvents[] | select(.name == "thread_name")] | length == 4'
    assert_chaos '[.traceEvents[] | select(.cat == "fault")] | length == 24'
    assert_chaos '[.traceEvents[] | select(.name == "RTS to ATS").ph] | group_by(.) | map(length) == [24, 24]'
}

@test "no slice of a trace overlaps the next on its track, which Perfetto would drop" {
    chaos_run --fault delay_msg:msg=eager:nth=1 --job p2p --np 4
    chaos_json=$(chaos report chaos-results --format trace)
    assert_chaos '[.traceEvents[] | select(.ph == "X")] | length > 100 and (group_by(.tid) |
        all(sort_by(.ts) | [.[:-1], .[1:]] | transpose | all(.[0].ts + .[0].dur <= .[1].ts)))'
}

# bats test_tags=long
@test "Chromium shows the page's matrix, finding, graph, timeline and stacks" {
    chaos_sweep --matrix --job flood --fault pool_exhausted:pool=mm_recv_desc:after=1 --fault delay_msg \
        --hang-timeout 500ms --no-shrink --no-gdb
    chaos report chaos-results --format html >report.html || assert_equal $? 1
    local sandbox=() part
    [ "$(id -u)" != 0 ] || sandbox=(--no-sandbox)
    timeout 120 chromium --headless "${sandbox[@]}" --disable-gpu --disable-quic --no-first-run \
        --disable-background-networking --disable-component-update --disable-sync \
        --user-data-dir=profile --dump-dom "file://$PWD/report.html" >dom.html 2>/dev/null 3>&-
    for part in '<td class="bug"' '<td class="pass"' lost_message '<svg class="graph"' '<svg class="timeline"' MPI_Recv; do
        grep -qF "$part" dom.html || fail "the page lacks $part"
    done
}

# bats test_tags=long
@test "the example suite and the job script run" {
    run -0 bats "$ROOT/bats/example/my_job.bats"
    RANKS=2,3 JOBS=persistent run -0 "$ROOT/mpi-jobs/sweep-ranks.sh" --fault delay_msg --trials 3 </dev/null 3>&-
    assert_output --partial "0 findings"
}

@test "a terminal shows the coverage so far and the time left" {
    run script -qec "chaos sweep --np 2 --fault unbuffered_send --budget 3s -- '$PROGRAMS/rounds' keeps_state" /dev/null </dev/null 3>&-
    assert_output --regexp '[0-9]+ trials, [0-9]+ of [1-9][0-9]* sites, 0 findings, about [0-3] s left'
}

@test "the help starts with the few options that most users need, and fits a terminal" {
    run chaos sweep --help
    assert_line --index 2 "Most often needed:"
    assert_line --index 3 --partial "--np"
    assert_line "Recovery:"
    assert_equal "$(awk 'length > 100' <<<"$output")" ""
}
