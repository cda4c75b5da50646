#!/usr/bin/env bats
# Failures that pass, and jobs that must recover from them.
# shellcheck disable=SC2154

load suite
load stack

@test "partition, for a time and for good" {
    gives pass 'partition rank=0 nth=5 for=200ms' p2p tcp
    assert_chaos '.outages[0].fault == "partition" and .seconds > 0.2'
    gives 'hang|error|crash' 'partition rank=0 nth=5 for=forever' p2p tcp
    assert_chaos '.bug == false'
}

@test "lane_down for a time, which strikes a lane in use in every run" {
    for _ in {1..4}; do
        gives pass 'lane_down point=ucp/api/put/enter rank=0 nth=20 for=200ms' failover tcp2
        assert_chaos '.outages[0].fault == "lane_down" and .seconds > 0.2'
    done
}

@test "io_error, which a job must not ignore" {
    control --np 2 -- "$PROGRAMS/restarts" ignores_full_disk
    quick_run --np 2 --fault 'io_error:path=*.dat' -- "$PROGRAMS/restarts" ignores_full_disk fixed
    assert_chaos '.verdict == "error" and .bug == false'
    quick_run --np 2 --fault 'io_error:path=*.dat' -- "$PROGRAMS/restarts" ignores_full_disk
    assert_chaos '.verdict == "corrupt" and .bug'
    assert_explanation "out.dat lacks 3 bytes"
    assert_chaos '.signature | test("from .*from ") | not'
}

@test "mpi_error, through the error handler" {
    control --np 2 -- "$PROGRAMS/restarts" handles_errors
    quick_run --np 2 --fault mpi_error:name=MPI_Barrier:rank=1:nth=1 -- "$PROGRAMS/restarts" handles_errors fixed
    assert_verdict pass
    assert_equal "$(rank_output 1)" "trying again"
    quick_run --np 2 --fault mpi_error:name=MPI_Barrier:rank=1:nth=1 -- "$PROGRAMS/restarts" handles_errors
    assert_chaos '.verdict == "error" and .bug == false'
}

@test "audit_ucp" {
    is_caught audit_ucp corrupt "$PROGRAMS/ucp_misuse" refills_buffer refilled
    is_caught audit_ucp corrupt "$PROGRAMS/ucp_misuse" forgets_request forgotten
}

@test "late_put holds a put of UCP until its flush" {
    is_caught late_put corrupt "$PROGRAMS/ucp_misuse" notifies_before_flush overtakes
}

@test "a killed server is started again, and the report has the times" {
    control --job reconnect
    quick_run --must-recover --job reconnect --fault kill_rank:rank=0:point=call/enter:nth=20
    assert_chaos '.verdict == "pass" and .restarts == 1 and .outages[0].to_recover > .outages[0].to_notice'
}

@test "a checkpoint that is overwritten in place does not survive a kill, and a renamed one does" {
    local options=(--np 2 --must-recover --isolate --compare out.dat --fault kill_rank:rank=0:point=file/write:nth=2)
    quick_run "${options[@]}" -- "$PROGRAMS/restarts" checkpoints fixed
    assert_chaos '.verdict == "pass" and .restarts == 1'
    quick_run "${options[@]}" -- "$PROGRAMS/restarts" checkpoints
    assert_chaos '.verdict == "error" and .bug'
    assert_explanation "did not recover"
}

@test "after a kill, --check still runs" {
    quick_run --np 2 --check 'test -s state' --fault kill_rank:rank=0:point=file/write:nth=2 -- "$PROGRAMS/restarts" checkpoints
    assert_chaos '.signature == "corrupt: --check failed"'
}

# bats test_tags=long
@test "a sweep finds the torn checkpoint with no hint, and its test and schedule replay" {
    chaos_sweep --np 2 --must-recover --compare out.dat --first --no-gdb -- "$PROGRAMS/restarts" checkpoints
    assert_chaos '.findings[0].specs | length == 1'
    local schedule
    schedule=$(chaos_get '.findings[0].schedule')
    chaos_replay --no-gdb "$schedule"
    assert_exit 1
    run -0 bats "${schedule%/*}/test.bats"
}
