#!/usr/bin/env bats
# Correct programs that use MPI in unusual ways pass, and the rarer calls are audited too.
# shellcheck disable=SC2154

load suite
load stack

# survives SPEC PROGRAM [ARG]: the fault fires, and the program passes with it and without it.
survives() {
    control --np 2 -- "$PROGRAMS/$2" "${@:3}" || return
    quick_run --np 2 --fault "$1" -- "$PROGRAMS/$2" "${@:3}"
    assert_verdict pass || return
    assert_fired
}

@test "a window on a communicator that is made again" { survives audit_mpi corners remakes_window; }
@test "a communicator is freed in a callback" { survives audit_mpi corners frees_in_callback; }
@test "a collective in a callback" { survives audit_mpi corners meets_in_callback; }
@test "arguments that MPI ignores" { survives audit_mpi corners passes_ignored_arguments; }
@test "a receive is cancelled and freed" { survives late_data corners frees_cancelled_receive; }
@test "a send is cancelled" { survives unbuffered_send corners cancels_send; }
@test "a probed message stays visible" { survives late_probe corners probes_again; }
@test "a weak reference to a missing call is null" { control --np 2 -- "$PROGRAMS/corners" asks_for_missing_call; }
@test "an error handler throws" { survives audit_mpi cxx_throws; }

# A delayed message shows that the traffic passes UCX.
@test "a wildcard receives a message that has arrived" {
    survives delay_msg:for=1ms corners receives_from_any
    survives late_data corners receives_from_any
}

@test "a wildcard is cancelled too late" { survives audit_mpi corners cancels_matched_wildcard; }
@test "the ranks of a host share a window" { survives audit_mpi shared_window reads_neighbour; }

@test "a hang between such ranks says to whom each sends" {
    quick_run --np 2 -- "$PROGRAMS/shared_window" sends_first
    assert_culprits 0,1
    assert_explanation "to rank 1"
}

@test "a wait in the callback of a generalized request" {
    survives late_data corners waits_in_callback
    survives audit_mpi corners waits_in_callback
}

@test "a buffer is sent and replaced" {
    survives audit_mpi corners replaces_buffer
    quick_run --np 2 --fault audit_mpi --fault unbuffered_send -- "$PROGRAMS/corners" replaces_buffer
    assert_verdict pass
}

@test "a profiling layer sees the program's calls and no others" {
    survives unbuffered_send layered
    survives late_data layered
    survives audit_mpi layered
}

@test "the buffer of a non-blocking gather" { is_caught audit_mpi corrupt "$PROGRAMS/corners" refills_gather 'gather refilled'; }
@test "a buffer of 72 MiB" { is_caught audit_mpi corrupt "$PROGRAMS/corners" refills_huge_send 'huge refilled'; }
@test "the buffer of a matched receive" { is_caught late_data error "$PROGRAMS/corners" reads_matched_early 'matched read early'; }
@test "the buffer of a write to a file" { is_caught audit_mpi corrupt "$PROGRAMS/corners" refills_file_write 'file refilled'; }

@test "a put behind a full queue" { is_caught late_put error "$PROGRAMS/corners" trusts_last_put 'last put'; }
@test "the last of many freed receives" { is_caught late_data error "$PROGRAMS/corners" reads_last_freed_early freed; }

@test "freed receives with too many envelopes are declined" {
    control --np 2 -- "$PROGRAMS/corners" frees_many_tags
    quick_run --np 2 --fault late_data -- "$PROGRAMS/corners" frees_many_tags
    assert_verdict untested
    assert_explanation "too many freed requests"
}

@test "a module that declines says why, and the run is not green" {
    echo 'int cuInit(void) { return 0; }' | cc -shared -fPIC -xc - -o libdriver.so
    quick_run --np 2 --fault late_data -- env LD_PRELOAD="$ROOT/build/lib/chaos/libchaos.so:$PWD/libdriver.so" \
        "$PROGRAMS/corners" reads_matched_early
    assert_verdict untested
    assert_explanation "late_data could not act on an MPI_Imrecv"
}
