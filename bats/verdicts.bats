#!/usr/bin/env bats
# Traps leave a correct program alone, and a failure is reported as what it is.
# shellcheck disable=SC2154,SC2016

load suite
load stack

@test "no way to block SIGILL, or to take it over, breaks a trap" {
    local name
    for name in waits_with_masks blocks_in_old_ways sets_handlers_in_old_ways starts_masked_threads switches_context; do
        quick_run --np 1 --fault 'pause at=trapped for=1ms' -- "$PROGRAMS/signals" "$name"
        assert_verdict pass
    done
}

@test "libfiu does not shorten a transfer of no bytes" {
    quick_run --np 1 --fault 'fiu name=posix/io/rw/* errno=ENOSPC' -- "$PROGRAMS/signals" moves_no_bytes
    assert_verdict pass
}

@test "a sanitizer's report is the crash, and only the program's own leaks count" {
    local source=$ROOT/bats/programs/memory_errors.c
    quick_run -- "$PROGRAMS/memory_errors" is_clean
    assert_verdict pass
    quick_run -- "$PROGRAMS/memory_errors" writes_after_free
    assert_chaos '.signature | startswith("crash: AddressSanitizer: heap-use-after-free in writes_after_free")'
    assert_explanation "in memory_errors.c:$(grep -n written "$source" | cut -d: -f1)"
    assert_explanation "freed at memory_errors.c:$(grep -n '/\* freed' "$source" | cut -d: -f1)"
    quick_run -- "$PROGRAMS/memory_errors" leaks
    assert_chaos '(.signature | startswith("crash: LeakSanitizer")) and (.output | contains("in leaks"))'
}

@test "a failure whose shutdown hangs is that failure, and a sweep shows the job's own message" {
    chaos_sweep --trials 1 --deadline 4s -- "$PROGRAMS/signals" fails_and_hangs_at_exit
    assert_exit 125
    assert_chaos '.untested | contains("exit status 3") and contains("the input has no mesh")'
}

@test "a rank that polls its window is hung" {
    quick_run --hang-timeout 200ms -- "$PROGRAMS/waits" polls_own_window
    assert_verdict hang
    assert_chaos '.waits[] | select(.rank == 0) | .op | test("MPI_Win_(sync|flush)")'
}

@test "a lost completion is a hang beside a thread that polls and sleeps, also under preempt" {
    control -- "$PROGRAMS/waits" sends_beside_poller
    quick_run --timeout 30s --fault preempt --fault drop_ats -- "$PROGRAMS/waits" sends_beside_poller
    assert_verdict hang
}

@test "a job is described as what it is" {
    run -0 "$CHAOS" sweep --dry-run --launcher none -- "$PROGRAMS/two_workers"
    assert_line "job:   two_workers, with no launcher, shm"
    UCX_TLS=tcp,self run -0 "$CHAOS" sweep --dry-run --np 1 -- "$PROGRAMS/hangs"
    assert_line "job:   hangs, 1 rank, tcp"
}

@test "a library that is bound deeply hides its calls, and the report says so" {
    printf '#include <mpi.h>\nvoid work(void) { MPI_Init(0, 0); MPI_Finalize(); }\n' >plugin.c
    mpicc -shared -fPIC plugin.c -o plugin.so
    printf '%s\n' '#include <dlfcn.h>' 'int main(int count, char **words) {' \
        '((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_GLOBAL | (count > 1 ? RTLD_DEEPBIND : 0)), "work"))(); }' >host.c
    cc -D_GNU_SOURCE host.c -o host
    control -- ./host
    quick_run -- ./host deeply
    assert_exit 125
    assert_explanation "plugin.so was loaded with RTLD_DEEPBIND"
}
