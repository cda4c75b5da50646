#!/usr/bin/env bats
# Watched memory, races in windows, and types.
# shellcheck disable=SC2154

load suite
load stack

matrix() { PATH=${CHAOS%/*}:$PATH "$ROOT/bats/matrix.sh" "$PROGRAMS/matrix" "$@" 3>&-; }

@test "watch_memory, on a seeded sample of the matrix and its twins" {
    control --np 2 -- "$PROGRAMS/matrix" irecv load stack pending alone
    matrix 5 "$(cksum <<<"${VARIANT:-}" | cut -c1-4)" run --no-gdb --fault watch_memory
}

# bats test_tags=long
@test "default sweeps find a sample of the matrix" {
    matrix 2 7 sweep --first --no-shrink --no-gdb --trials 12
}

@test "a free, and a return from the buffer's frame, are named" {
    local words
    for words in 'free heap' 'return stack' 'munmap mapped'; do
        # shellcheck disable=SC2086
        quick_run --np 2 --fault watch_memory -- "$PROGRAMS/matrix" isend $words pending alone
        assert_explanation "the ${words% *} of rank 0, at $(marked_line matrix "${words% *}")"
    done
}

@test "with watchpoints, a store is found, and the report says what is lost" {
    quick_run --np 2 --fault watch_memory:with=watchpoints -- "$PROGRAMS/matrix" isend store heap pending alone fixed
    assert_chaos '.verdict == "pass" and any(.notes[]; contains("no window"))'
    quick_run --np 2 --fault watch_memory:with=watchpoints -- "$PROGRAMS/matrix" isend store heap pending alone
    assert_explanation "at $(marked_line matrix store)"
}

# A machine that has no keys closes pages under both names.
@test "system calls, handlers, threads, children and peers work on a watched page" {
    local means name
    for means in keys pages; do
        for name in lives_beside_buffer waits_in_odd_places lends_page_to_peer reads_in_background; do
            quick_run --np 2 --fault "watch_memory:with=$means" -- "$PROGRAMS/watched" "$name"
            assert_verdict pass
            assert_fired
        done
    done
}

# One rank, so that its two threads can run at once.
@test "a thread may trap on a page while another stops watching it" {
    quick_run --np 1 --fault watch_memory -- "$PROGRAMS/watched" shares_page_with_busy_thread
    assert_verdict pass
    assert_fired
}

@test "a crash has the same signature while memory is watched" {
    local unwatched
    quick_run --np 2 -- "$PROGRAMS/watched" crashes_with_pending_buffer
    assert_chaos '.verdict == "crash" and (.signature | contains("in crashes_with_pending_buffer"))'
    unwatched=$(chaos_get .signature)
    quick_run --np 2 --fault watch_memory -- "$PROGRAMS/watched" crashes_with_pending_buffer
    assert_verdict crash
    assert_fired
    [ "$(chaos_get .signature)" = "$unwatched" ]
}

@test "closed pages see a load from another thread, and a store into a window" {
    quick_run --np 2 --fault watch_memory:with=pages -- "$PROGRAMS/matrix" irecv load stack pending thread
    assert_explanation "at $(marked_line matrix load)"
    quick_run --np 2 --fault watch_memory:with=pages -- "$PROGRAMS/matrix" put store heap fence alone
    assert_explanation "at $(marked_line matrix store)"
}

@test "a hang is still explained while memory is watched" {
    quick_run --np 2 --fault watch_memory -- "$PROGRAMS/watched" hangs_with_pending_buffer
    assert_chaos '.cause == "deadlock"'
    assert_frame hangs_with_pending_buffer
}

@test "polling one's own window is no race" {
    quick_run --np 2 --fault watch_memory --fault audit_mpi -- "$PROGRAMS/windows" polls_own_window
    assert_verdict pass
}

@test "ranks race in a shared window" {
    quick_run --np 2 --fault watch_memory -- "$PROGRAMS/windows" stores_in_shared_window fixed
    assert_verdict pass
    quick_run --np 2 --fault watch_memory -- "$PROGRAMS/windows" stores_in_shared_window
    assert_explanation "$(marked_line windows 'shared store')"
    assert_explanation "$(marked_line windows 'shared load')"
}

@test "puts with gaps conflict, however many come between" {
    is_caught audit_mpi corrupt "$PROGRAMS/windows" interleaves_columns column
    assert_explanation "leaves the outcome undefined"
}

@test "accumulates with two operations conflict" { is_caught audit_mpi corrupt "$PROGRAMS/windows" mixes_operations mixed; }

@test "types of one size differ" {
    is_caught audit_mpi corrupt "$PROGRAMS/types" swaps_fields swapped
    assert_explanation "MPI_FLOAT against MPI_INT"
    is_caught audit_mpi corrupt "$PROGRAMS/types" broadcasts_other_type 'other type'
    quick_run --np 2 --fault audit_mpi -- "$PROGRAMS/types" matches_oddly
    assert_verdict pass
}

# bats test_tags=long
@test "the first pass sees a free after a test that is usually in time" {
    chaos_sweep --np 2 --trials 1 --no-shrink --no-gdb -- "$PROGRAMS/buffers" frees_after_one_test fixed
    assert_no_findings
    chaos_sweep --np 2 --trials 1 --first --no-shrink --no-gdb -- "$PROGRAMS/buffers" frees_after_one_test
    assert_chaos ".findings[0].explanation | contains(\"$(marked_line buffers 'freed after a test')\")"
}

@test "the buffer of a freed send is MPI's until the receiver has answered" {
    local row
    for row in writes:store frees:free returns:return; do
        quick_run --np 2 --fault watch_memory -- "$PROGRAMS/buffers" "${row%:*}_after_freed_send" fixed
        assert_verdict pass
        quick_run --np 2 --fault watch_memory -- "$PROGRAMS/buffers" "${row%:*}_after_freed_send"
        assert_verdict corrupt
        assert_explanation "the MPI_Isend of rank 0, at $(marked_line buffers 'freed send')"
        assert_explanation "the ${row#*:} of rank 0, at $(marked_line buffers "${row#*:} after a freed send")"
    done
    quick_run --np 2 --fault watch_memory -- "$PROGRAMS/buffers" learns_of_freed_sends
    assert_chaos '.verdict == "pass" and any(.notes[]; contains("the latest 32 sends"))'
}

@test "coverage says how much of each site was watched, and an unwatched one is not green" {
    local watched='[.sites.rows[] | select(.call == "MPI_Isend").watched]'
    chaos_sweep --np 1 --fault watch_memory --trials 1 -- "$PROGRAMS/buffers" outgrows_the_watching fixed
    assert_chaos ".answer == \"green\" and $watched == [\"fully\", \"partly\", \"partly\"]"
    chaos_sweep --np 1 --fault watch_memory --trials 1 -- "$PROGRAMS/buffers" outgrows_the_watching
    assert_chaos ".answer == \"cannot_tell\" and $watched == [\"fully\", \"partly\", \"no\"]"
    run -125 chaos report "$(chaos_get .dir)"
    assert_output --partial "memory watched at 2 of 3, at 1 only in part"
    assert_output --partial "watch_memory: a type with gaps spans more than 256 MiB"
}

@test "a run whose traces could not be judged does not pass" {
    quick_run --np 2 --fault audit_mpi --fault freeze_rank:point=call/enter:rank=0:nth=1:for=10ms \
        -- "$PROGRAMS/types" swaps_fields
    assert_verdict untested
    assert_explanation "were not judged"
    quick_run --np 2 --fault watch_memory:nth=9 -- "$PROGRAMS/buffers" frees_after_one_test fixed
    assert_verdict not_fired
}
