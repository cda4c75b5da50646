#!/usr/bin/env bats
# Watched memory with protection keys. It runs in the guest, whose emulated processor always has them.
# shellcheck disable=SC2154

load ../suite

watched() { chaos_run --np 2 --no-gdb --timeout 200s --fault watch_memory -- "$@"; }

@test "keys see a store while another thread is in MPI, which closed pages do not" {
    watched "$PROGRAMS/watched" stores_during_call
    assert_explanation "the buffer of MPI_Ssend was written"
}

@test "system calls, handlers, threads and children work on a page with a key" {
    watched "$PROGRAMS/watched" lives_beside_buffer
    assert_verdict pass
    assert_fired
}
