#!/usr/bin/env bats
# --ucx system on an MPI and a UCX that we did not build. VARIANT names them:
# `debian`, or a folder of build/stacks.
# shellcheck disable=SC2154

load ../suite

setup_file() {
    local prefix=$ROOT/build/stacks/${VARIANT:?}
    export STACK_LIBRARIES='' STACK_PROGRAMS=$PROGRAMS STACK_UCX=1.13 STACK_PATH=$PATH
    if [ "$VARIANT" != debian ]; then
        STACK_LIBRARIES=$prefix/lib STACK_UCX=${VARIANT##*-} STACK_PATH=$prefix/bin:$PATH
    fi
    if [[ $VARIANT == mpich* ]]; then
        STACK_PROGRAMS=$ROOT/build/test-mpich
    fi
    # shellcheck disable=SC2016
    printf '#!/bin/bash\nPATH=%q exec %q %q "$1" --ucx system "${@:2}"\n' "$STACK_PATH" \
        "$ROOT/bats/full/loopback-only.sh" "$CHAOS" >"$BATS_FILE_TMPDIR/chaos"
    chmod +x "$BATS_FILE_TMPDIR/chaos"
    export CHAOS=$BATS_FILE_TMPDIR/chaos
    # Later releases choose protocols by their own estimates, which these settle.
    export UCX_RNDV_THRESH=8k UCX_ZCOPY_THRESH=1k
}

# own CASE [OPTION]...: a user's program, whose libraries the MPI's module would name.
own() { LD_LIBRARY_PATH=$STACK_LIBRARIES quick_run "${@:2}" -- "$STACK_PROGRAMS/hangs" "$1"; }

@test "the job runs on that UCX, and doctor says so" {
    chaos_command doctor
    assert_exit 0
    assert_chaos "any(.checks[]; .name == \"system UCX\" and (.found | contains(\"UCX $STACK_UCX.\")))"
}

@test "the ATS faults" {
    # In later releases the copy harms only a request that has been reused by then, which is a
    # matter of timing. Indirect ids are never reused.
    case $STACK_UCX in
    1.13 | 1.15) gives crash dup_ats alltoall shm ;;
    *) UCX_PROTO_INDIRECT_ID=on gives pass dup_ats alltoall shm ;;
    esac
    holds 'delay_ats size=64k- nth=1' p2p shm
    gives hang 'drop_ats rank=1 size=64k- nth=1' p2p shm
    assert_chaos '.cause == "lost_message" and .culprits == [0] and .waits[0].awaiting == "ATS"'
}

@test "messages are delayed and lost" {
    both holds 'delay_msg msg=rts size=64k- nth=1' p2p
    both gives hang 'drop_msg rank=0 msg=rts size=64k- nth=1' p2p
    # The last ones are still held when their sender reaches MPI_Finalize.
    gives pass 'delay_msg msg=rndv_data,eager for=1ms' p2p tcp
}

@test "messages are duplicated, reordered and corrupted" {
    both gives corrupt 'dup_msg rank=0 msg=eager size=93 nth=1' p2p
    both gives corrupt 'reorder_msg rank=1 msg=eager size=2k nth=1 for=300ms' flood
    both gives corrupt 'corrupt_msg rank=0 msg=eager size=93 nth=1' p2p
}

@test "completions are delayed, lost, failed and doubled" {
    both holds 'delay_completion size=1k- nth=1' p2p
    both gives hang 'drop_completion rank=1 size=1k- nth=1' p2p
    if [[ $VARIANT == mpich* ]]; then # it does not look at the status
        gives hang 'error_completion rank=1 size=1k- nth=1' p2p shm
        gives hang 'double_completion rank=1 size=1k- nth=1' p2p shm
    else
        both gives error 'error_completion rank=1 size=1k- nth=1' p2p
        both gives crash 'double_completion rank=1 size=1k- nth=1' p2p
    fi
}

@test "back-pressure" {
    both holds 'backpressure nth=9' p2p
    both gives pass 'pending_busy every=3' p2p
}

@test "each protocol version is used only on releases that have all of it" {
    case $STACK_UCX in
    1.13 | 1.15) uses_protocols old_protocols y 0 ;;
    1.18) uses_protocols new_protocols n 1 ;;
    *)
        quick_run --job rma --fault old_protocols
        assert_verdict not_fired
        ;;
    esac
}

@test "stall_flush" {
    both holds 'stall_flush rank=0 nth=2' rma
    assert_culprits 1
}

@test "pauses around UCP calls" {
    holds 'pause_before_lock point=ucp/api/tag_recv/enter nth=2' p2p shm
    holds 'pause_after_unlock point=ucp/api/tag_send/leave nth=2' p2p tcp
}

@test "a hang is explained, with stacks" {
    own healthy --np 4
    assert_verdict pass
    own wrong_tag --np 4
    assert_chaos '.cause == "unmatched_receive" and .culprits == [1] and .waits[0].op == "MPI_Recv"'
    assert_frame wrong_tag
    assert_explanation "near miss: rank 2 sent tag 7"
    own skips_barrier --np 4
    assert_chaos '.cause == "skipped_collective" and .culprits == [3]'
}

both_receive() { [ "$("$ROOT/build/bin/chaos" inspect chaos-results --json | jq '.waits | length')" = 2 ]; }

# leaves_no_files OPTION...
leaves_no_files() {
    local rank files file
    # shellcheck disable=SC2016
    LD_LIBRARY_PATH=$STACK_LIBRARIES start_chaos run --np 2 --no-gdb --hang-timeout 100s "$@" -- \
        sh -c 'echo pid $$; exec "$0" both_receive' "$STACK_PROGRAMS/hangs"
    wait_until ranks_are_up 2
    wait_until both_receive
    rank=$(pid_of_rank 0)
    files=$(
        grep -o '/dev/shm/[^ ]*$' "/proc/$rank/maps"
        find "/proc/$(parent_of "$rank")/fd" -lname '/tmp/hydra*' -printf '%l\n'
    )
    [[ $VARIANT != mpich* || $files == *mpich_shm*hydra* ]]
    kill -TERM "$background"
    finish_chaos
    for file in $files; do [ ! -e "$file" ]; done
}

@test "a job that is ended leaves none of its MPI's files" { leaves_no_files; }
@test "nor does one on pretended hosts" { leaves_no_files --pretend-hosts 2; }

@test "a sweep finds a planted bug, and nothing in correct jobs" {
    LD_LIBRARY_PATH=$STACK_LIBRARIES chaos_sweep --np 3 --first --trials 400 --no-shrink --no-gdb -- \
        "$STACK_PROGRAMS/races" reuses_send_buffer
    assert_chaos '.findings[0] | .verdict == "corrupt" and (.explanation | test("races.c:"))'
    chaos_sweep --job p2p,collectives --trials 32
    assert_no_findings
}

@test "inner faults need debug information, or our patches, and say so" {
    chaos_command list
    assert_chaos 'any(.faults[]; .name == "miss_async" and (.available | not))'
    run -2 "$CHAOS" run --fault miss_async
    assert_output --partial "it needs points inside UCX"
    if [ "$VARIANT" = debian ]; then
        assert_chaos 'any(.faults[]; .name == "race_freelist" and (.available | not))'
        run -2 "$CHAOS" run --fault race_freelist
        assert_output --partial "debug information of libucs"
    fi
}
