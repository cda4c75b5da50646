#!/usr/bin/env bats
# What a production machine does. Each program passes with no fault.
# shellcheck disable=SC2154

load suite
load stack

@test "slow_file" {
    local fault
    fault=slow_file:site=$(marked_line production saves):rank=0:until=quiet:for=20s
    quick_run --np 2 --fault "$fault" -- "$PROGRAMS/production" reads_after_writing fixed
    assert_verdict pass
    quick_run --np 2 --fault "${fault/:until=quiet/}" -- "$PROGRAMS/production" reads_after_writing
    assert_chaos '.verdict == "error" and .bug'
    assert_explanation "$(marked_line production saves)"
    assert_explanation "$(marked_line production loads)"
    assert_explanation root.txt
}

@test "late_write" { is_caught late_write error "$PROGRAMS/production" reads_without_sync cached; }
@test "small_tag_limit" { is_caught small_tag_limit error "$PROGRAMS/production" has_large_tag tagged; }
@test "clock_skew" { is_caught clock_skew:rank=0:nth=3 hang "$PROGRAMS/production" stops_at_wall_time 'own clock'; }

@test "split_hosts, by --pretend-hosts" {
    # The run that fails leaves its folder behind.
    local -x TMPDIR=$BATS_TEST_TMPDIR/tmp
    mkdir "$TMPDIR"
    control --np 2 -- "$PROGRAMS/production" shares_temporary_folder
    quick_run --np 2 --pretend-hosts 2 -- "$PROGRAMS/production" shares_temporary_folder fixed
    assert_verdict pass
    quick_run --np 2 --pretend-hosts 2 -- "$PROGRAMS/production" shares_temporary_folder
    assert_chaos '.verdict == "error" and .culprits == [1]'
    assert_explanation "all ranks are on one host"
}

@test "a count of communicators grows" {
    is_caught audit_mpi corrupt "$PROGRAMS/production" duplicates_for_each_file duplicates
    assert_explanation "2,000 communicators"
}

@test "another thread calls MPI under MPI_THREAD_FUNNELED" {
    is_caught audit_mpi corrupt "$PROGRAMS/production" has_communication_thread 'other thread'
}

# bats test_tags=long
@test "a sweep finds a file that ranks share, and not a job's own timeout" {
    chaos_sweep --np 2 --first --no-shrink --no-gdb -- "$PROGRAMS/production" cleans_up_early
    assert_chaos '.findings[0].explanation | contains("data.txt")'
    chaos_sweep --np 2 --trials 12 --no-gdb -- "$PROGRAMS/production" has_timeout
    assert_no_findings
}

# bats test_tags=long
@test "a sweep says at which rank counts a finding shows, and which the program refuses" {
    run -1 chaos sweep --np 2,3,4 --trials 16 --no-shrink --no-gdb --hang-timeout 500ms -- "$PROGRAMS/production" depends_on_ranks
    assert_output --regexp 'shows (only )?(at|with) .*3'
    assert_output --regexp 'refuse.*4|4 ranks.*(refuse|no fault)'
}
