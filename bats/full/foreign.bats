#!/usr/bin/env bats
# An MPI or a UCX that does not fit is refused, with the reason.
# shellcheck disable=SC2154

load ../suite

STACKS=$ROOT/build/stacks

# with STACK COMMAND...
with() { PATH=$STACKS/$1/bin:$PATH "${@:2}"; }

@test "a UCX whose layout is unknown gets no fault, and no pass" {
    with openmpi-4.1+ucx-1.12 quick_run --ucx system --fault drop_ats
    assert_verdict untested
    assert_explanation "layout the injector does not know"
    assert_chaos '.fired == 0 and (.ucx_version | startswith("1.12"))'
}

@test "an MPI that insists on its own UCX is told to use --ucx system" {
    with openmpi-4.1+ucx-1.15 quick_run --ucx instrumented --job p2p
    assert_verdict untested
    assert_explanation "use --ucx system"
}

@test "the same build runs a user's MPICH program, and its own jobs under MPICH" {
    local mpich=mpich-5.0+ucx-1.22 program
    program=$ROOT/build/test-mpich/hangs
    export LD_LIBRARY_PATH=$STACKS/$mpich/lib
    with "$mpich" control --ucx system -- "$program" healthy
    with "$mpich" quick_run --ucx system --fault drop_ats:size=1m-:nth=1 -- "$program" healthy
    assert_chaos '.cause == "lost_message"'
    with "$mpich" control --job p2p
}

@test "a program that starts as singletons under another MPI's launcher is no pass" {
    local stack job=(--ucx system --np 2 -- "$PROGRAMS/rounds" prints_library_state)
    control "${job[@]}"
    for stack in openmpi-5.0+ucx-1.22 mpich-5.0+ucx-1.22; do
        with "$stack" run -125 "$ROOT/bats/full/loopback-only.sh" chaos run "${job[@]}"
        assert_output --partial "a job of one rank"
    done
}

@test "built-in jobs that were not built for the MPI on PATH are refused" {
    mkdir -p tree/bin
    cp "$CHAOS" tree/bin
    ln -s "$ROOT/build/lib" tree
    run -2 tree/bin/chaos run --job p2p
    assert_output --partial "not built for Open MPI"
}
