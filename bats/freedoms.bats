#!/usr/bin/env bats
# What MPI leaves open, the audits, and the oracles. Each program passes with no fault.
# shellcheck disable=SC2154,SC2016

load suite
load stack

# breaks CASE SPEC VERDICT COMMENT: the report names the line with this comment; the fixed form passes.
breaks() {
    control --np 3 -- "$PROGRAMS/assumes" "$1" || return
    quick_run --np 3 --fault "$2" -- "$PROGRAMS/assumes" "$1" fixed
    assert_verdict pass || return
    quick_run --np 3 --fault "$2" -- "$PROGRAMS/assumes" "$1"
    assert_chaos ".verdict == \"$3\" and .bug" || return
    assert_explanation "at $(line_of assumes "$4")" || return
    assert_explanation "usual fix: "
}

@test "unbuffered_send" { breaks sends_first unbuffered_send hang 'needs buffering'; assert_culprits 0,1; }
@test "sync_collective" { breaks broadcasts_first sync_collective hang 'must not synchronise'; }

@test "a broadcast of nothing never synchronises" {
    quick_run --np 3 --fault sync_collective -- "$PROGRAMS/assumes" broadcasts_nothing
    assert_verdict pass
    assert_fired
}

@test "late_data" { breaks reads_before_wait late_data error 'read too early'; }
@test "late_put" { breaks flushes_locally late_put error 'not flushed'; assert_culprits 1; }
@test "late_completion" { breaks trusts_completion_order late_completion:nth=1:for=200ms error 'may complete second'; }
@test "late_probe" { breaks probes_once late_probe error 'may miss'; }
@test "leave_late" { breaks leaves_together leave_late:rank=1:nth=2:until=quiet error 'left late'; }
@test "audit_mpi, of a send buffer" { breaks refills_send_buffer audit_mpi corrupt refilled; assert_culprits 0; }
@test "two receives share a buffer" { breaks shares_receive_buffer audit_mpi corrupt overlaps; }

@test "late_data reports a shared buffer only where it acts" {
    breaks shares_receive_buffer late_data corrupt overlaps
    quick_run --np 3 --fault late_data:nth=9 -- "$PROGRAMS/assumes" shares_receive_buffer
    assert_verdict not_fired
}

@test "a receive buffer is written" { breaks writes_receive_buffer late_data corrupt 'written to'; }
@test "two puts conflict" { breaks puts_to_one_place audit_mpi corrupt conflicts; }
@test "reductions disagree" { breaks reduces_differently sync_collective corrupt 'other operation'; }
@test "a request is never completed" { breaks forgets_request audit_mpi corrupt 'never completed'; }

@test "a message is never received" {
    quick_run --np 3 --fault audit_mpi -- "$PROGRAMS/assumes" forgets_message fixed
    assert_verdict pass
    quick_run --np 3 --fault audit_mpi -- "$PROGRAMS/assumes" forgets_message
    assert_explanation "never received: 4 bytes from rank 0, with tag 42"
    assert_explanation "came from the MPI_Send of rank 0, at "
}

@test "two threads are in collectives on one communicator" {
    local faults=(--fault audit_mpi --fault pause:point=mpi/collective/enter:rank=0:nth=1:for=500ms)
    quick_run --np 3 "${faults[@]}" -- "$PROGRAMS/assumes" threads_share_communicator fixed
    assert_verdict pass
    quick_run --np 3 "${faults[@]}" -- "$PROGRAMS/assumes" threads_share_communicator
    assert_explanation "were in collectives on MPI_COMM_WORLD at once"
}

@test "odd but correct uses of requests pass every freedom" {
    quick_run --np 3 --fault late_data --fault late_completion --fault unbuffered_send --fault audit_mpi -- \
        "$PROGRAMS/assumes" uses_requests_oddly
    assert_verdict pass
}

@test "steer_wildcard, seen by --compare past pids and times" {
    quick_run --np 3 --compare stdout --fault pause:point=mpi/collective/enter:for=150ms -- "$PROGRAMS/assumes" weighs_by_arrival
    assert_verdict pass
    quick_run --np 3 --compare stdout --fault steer_wildcard:until=quiet -- "$PROGRAMS/assumes" weighs_by_arrival
    assert_verdict corrupt
    assert_chaos '.explanation | test("no fault: rank 0: answer 12,.*\n.*answer 21,")'
    assert_explanation "at $(line_of assumes 'any sender'): it matched rank 2"
}

@test "until=quiet holds a message until no rank can move, and --check judges the result" {
    local check='grep -q "answer 12" "$CHAOS_OUTPUT/rank-0.txt"'
    control --np 3 --check "$check" -- "$PROGRAMS/assumes" weighs_by_arrival
    quick_run --np 3 --check "$check" --fault delay_msg:rank=1:size=4:nth=1:until=quiet:for=1h -- "$PROGRAMS/assumes" weighs_by_arrival
    assert_chaos '.verdict == "corrupt" and .signature == "corrupt: --check failed"'
}

@test "until=quiet also ends while the other ranks wait in MPI_Init" {
    control --np 3 -- "$PROGRAMS/hangs" healthy
    quick_run --np 3 --timeout 30s --fault pause:point=ucp/api/ep_create/enter:rank=0:nth=1:until=quiet:for=1h \
        -- "$PROGRAMS/hangs" healthy
    assert_verdict pass
    assert_fired
}

@test "a fault that all ranks must share takes no rank" {
    run -2 chaos run --fault sync_collective:rank=1
    assert_output --partial "must act alike on all ranks"
    run -2 chaos run --compare stdout --mask '(' -- true
    assert_output --partial "not a regular expression"
}

# bats test_tags=long
@test "a default sweep finds an assumption within 12 trials, and says what it was" {
    chaos_sweep --np 3 --first --trials 12 --no-gdb -- "$PROGRAMS/assumes" reads_before_wait
    assert_exit 1
    assert_chaos --arg line "$(line_of assumes 'read too early')" \
        '.findings[0] | (.explanation | contains($line)) and (.specs | length) == 1 and .known == null'
    chaos_sweep --np 3 --trials 12 -- "$PROGRAMS/assumes" reads_before_wait fixed
    assert_exit 0
}
