#!/usr/bin/env bats
# Jobs under a private Slurm with eight nodes of 28 processors.
# shellcheck disable=SC2154,SC2034

load ../suite
load hosts
load slurm

setup_file() { start_slurm "$BATS_FILE_TMPDIR" 9; }
teardown_file() { stop_slurm; }

teardown() {
    scancel --user "$(id -un)"
    wait_until queue_is_empty
}

# submit SBATCH_OPTIONS ARG...: starts `chaos ARG...` as a batch job, with its id in $job.
submit() {
    local options
    read -ra options <<<"$1"
    rm -f stdout
    job=$(sbatch --parsable --output stdout --error stderr --time 5 "${options[@]}" \
        --wrap "exec chaos $2 --json $(printf '%q ' "${@:3}")")
}

finish_job() {
    WAIT_SECONDS=400 wait_until queue_is_empty
    chaos_status=$(scontrol show job "$job" | sed -n 's/.* ExitCode=\([0-9]*\).*/\1/p')
    chaos_json=$(cat stdout)
}

in_batch_job() {
    submit "$@"
    finish_job
}

SIX='--nodes 3 --ntasks-per-node 2'

# launches LAUNCHER: with no --np, for a pass, a crash and a hang on another node.
launches() {
    in_batch_job "$SIX" run --launcher "$1" --job alltoall
    assert_chaos '.verdict == "pass" and .np == 6'
    in_batch_job "$SIX" run --launcher "$1" --no-gdb --fault dup_ats:rank=4-5
    assert_verdict crash
    assert_frame ucp_rndv_ats_handler
    assert_chaos '.processes[0].host == "node4"'
    in_batch_job "$SIX" run --launcher "$1" -- "$PROGRAMS/hangs" skips_barrier
    assert_chaos '.cause == "skipped_collective" and .culprits == [3] and .processes[0].host == "node3"'
    grep -q '^#.* main ' "$(chaos_get '.gdb[0]')"
    assert_nothing_left
}

@test "in an allocation, mpirun launches with no --np" { launches mpirun; }
@test "in an allocation, srun launches with no --np" { launches srun; }

@test "the user's own srun line runs, and each end has its verdict" {
    in_batch_job "$SIX" run --fault delay_msg -- srun --mpi=pmix "$PROGRAMS/hangs" healthy
    assert_chaos '.verdict == "pass" and .np == 6 and .fired > 0'
    in_batch_job "$SIX" run --no-gdb -- srun --mpi=pmix --distribution cyclic "$PROGRAMS/unruly" exits 3
    assert_chaos '.verdict == "error" and .culprits == [1]'
    in_batch_job "$SIX" run --no-gdb -- srun --mpi=pmix --distribution cyclic "$PROGRAMS/unruly" is_killed
    assert_chaos '.verdict == "crash" and .culprits == [1]'
    assert_nothing_left
}

@test "under salloc, chaos runs on the node that submits" {
    local launcher
    for launcher in mpirun srun; do
        chaos_json=$(salloc --quiet --nodes 2 --ntasks 4 chaos run --json --launcher "$launcher" \
            --fault delay_ats </dev/null 3>&-)
        assert_chaos '.verdict == "pass" and .np == 4 and .fired > 0'
    done
    assert_nothing_left
}

@test "run-224.sbatch crashes 8 x 28 ranks with a duplicate ATS" {
    job=$(sbatch --parsable --output log "$ROOT/mpi-jobs/run-224.sbatch" --job alltoall --json)
    WAIT_SECONDS=400 wait_until queue_is_empty
    chaos_json=$(cat log)
    assert_chaos '.verdict == "pass" and .np == 224'
    job=$(sbatch --parsable --output stdout "$ROOT/mpi-jobs/run-224.sbatch")
    finish_job
    assert_exit 0
    grep -q ucp_rndv_ats_handler stdout
    assert_nothing_left
}

@test "submit-sweep.sh sweeps as a job array, and its shards are merged" {
    SHARD_OPTIONS=--ntasks=2 "$ROOT/mpi-jobs/submit-sweep.sh" 3 "my sweep" --job p2p --trials 10
    WAIT_SECONDS=400 wait_until queue_is_empty
    chaos_json=$(cat "my sweep/report.json")
    assert_chaos '.trials == 30 and (.dirs | length) == 3 and .findings == [] and .looped > 0'
    xmllint --noout "my sweep/report.xml"
    assert_nothing_left
}

has_trials() { [ "$(cat results/*/trials.jsonl 2>/dev/null | wc -l)" -gt 2 ]; }

@test "at the time limit a run and a sweep save everything, and the sweep resumes" {
    local sweep options=(--nodes 2 --ntasks 2 --array 1-1 --output shard.log "$ROOT/mpi-jobs/sweep-shard.sbatch"
        results --job p2p --fault delay_msg)
    sweep=$(sbatch --parsable "${options[@]}" --budget 1h)
    submit "$SIX" run --launcher srun -- "$PROGRAMS/unruly" runs_until never
    wait_until has_trials
    wait_until ranks_are_up 6
    scontrol update "JobId=$job" EndTime=now+1
    scontrol update "JobId=$sweep" EndTime=now+1
    finish_job
    grep -q 'DUE TO TIME LIMIT' stderr
    # Past its limit an allocation refuses launches, until the signal comes.
    grep -qE 'DUE TO TIME LIMIT|the job no longer starts' shard.log
    assert_chaos '.interrupted and .verdict == "timeout" and .np == 6'
    jq -e '.interrupted' chaos-results/*/result.json
    chaos report chaos-results --format trace | jq -e '[.traceEvents[] | select(.name == "RTS to ATS").tid] | length > 0'
    assert_nothing_left

    chaos_command report results
    assert_chaos '.trials >= 2 and .findings == [] and .unconfirmed == []'
    local total=$(($(chaos_get .trials) + 2))
    sbatch --wait "${options[@]}" --trials "$total" || fail "$(tail -n 5 shard.log)"
    chaos_command report results
    assert_chaos ".trials == $total and (.dirs | length) == 1"
}
