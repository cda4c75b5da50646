#!/usr/bin/env bats
# The command and the injector under ASan and UBSan, and the readers under libFuzzer.
# shellcheck disable=SC2154

load suite

setup() {
    enter_test
    # Open MPI keeps memory to the end, so only the command is checked for leaks.
    echo detect_leaks=1 >chaos.options
    {
        echo '#!/bin/sh'
        printf 'export LD_PRELOAD=%q ASAN_OPTIONS=%q UBSAN_OPTIONS=%q\n' "$(cc -print-file-name=libasan.so)" \
            "log_path=$PWD/finding:log_exe_name=1:detect_leaks=0:handle_segv=0:include_if_exists=$PWD/%b.options" \
            "log_path=$PWD/finding:print_stacktrace=1"
        printf 'exec %q "$@"\n' "$ROOT/build/asan/bin/chaos"
    } >sanitized
    chmod +x sanitized
    CHAOS=$PWD/sanitized
}

# All that is found in the command counts. In other processes, only what is in
# the injector does: mpirun has a use after free, and faults make UCX overrun.
teardown() {
    assert_equal "$(grep -s . finding.chaos.*
        grep -sE -B3 -A12 '^ +#[01] .* injector/' finding.*
        grep -rsA12 'runtime error:' chaos-results)" ""
}

@test "a crash and a hang, with stacks and every report" {
    local format
    gives crash dup_ats alltoall shm
    gives hang 'drop_msg rank=0 msg=rts nth=1' p2p tcp
    for format in text json tap junit html trace bats; do
        "$CHAOS" report chaos-results --format "$format" >written || assert_equal $? 1
        [ -s written ]
    done
}

# bats test_tags=long
@test "random legal schedules, in a loop" {
    chaos_sweep --job p2p,threads,collectives --trials 192
    assert_no_findings
}

@test "every freedom and audit, on messages and windows" {
    local job fault faults=()
    for fault in audit_mpi unbuffered_send sync_collective late_data late_put steer_wildcard \
        late_completion:for=100us late_probe:for=100us; do
        faults+=(--fault "$fault")
    done
    for job in p2p collectives persistent rma rma_sync; do
        quick_run --job "$job" "${faults[@]}"
        assert_chaos '(.verdict == "pass" or .verdict == "not_fired") and .fired > 0'
    done
    quick_run --np 2 "${faults[@]}" -- "$PROGRAMS/corners" replaces_buffer
    assert_chaos '.verdict == "not_fired" and .fired > 0'
}

@test "OpenSHMEM, with puts that are held" {
    # Open MPI's usual address for the symmetric heap lies in ASan's shadow memory.
    export OMPI_MCA_sshmem_base_start_address=$((1 << 45))
    control -- oshrun -n 2 "$PROGRAMS/shmem" passes_values
    quick_run --fault late_put --fault leave_late:rank=1 -- oshrun -n 2 "$PROGRAMS/shmem" passes_values
    assert_verdict pass
    assert_fired
}

# bats test_tags=long
@test "each violation and failure once" {
    chaos_sweep --matrix --class violation,failure --job p2p --no-shrink --no-gdb --hang-timeout 300ms
    assert_chaos '.trials >= 15'
}

# bats test_tags=long
@test "a schedule is shrunk" {
    printf '%s\n' '@job alltoall' delay_msg:every=5 dup_ats >big.chaos
    chaos_command shrink big.chaos --no-gdb --budget 5s
    assert_chaos '.verdict == "crash"'
}

@test "a program built with ASan runs under the plain injector" {
    mpicc -fsanitize=address -I"$ROOT/injector/include" "$ROOT/mpi-jobs/p2p.c" -o p2p
    CHAOS=chaos ASAN_OPTIONS=detect_leaks=0 quick_run --fault delay_ats -- ./p2p
    assert_verdict pass
}

# bats test_tags=long
@test "the schedule reader survives seeded fuzzing" {
    run -0 "$ROOT/bats/fuzz.sh" schedule corpus -seed=1 -runs=20000
    assert_output --partial "Done 20000 runs"
}

# bats test_tags=long
@test "the record reader and the diagnosis survive seeded fuzzing" {
    run -0 "$ROOT/bats/fuzz.sh" records corpus -seed=1 -runs=2000
    assert_output --partial "Done 2000 runs"
}
