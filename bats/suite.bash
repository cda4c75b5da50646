# What the project's own suites share.
# shellcheck shell=bash disable=SC2034,SC2154
bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

ROOT=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
CHAOS=${CHAOS:-$ROOT/build/bin/chaos}
PROGRAMS=$ROOT/build/test
PATH=${CHAOS%/*}:$PATH
load "$ROOT/bats/chaos.bash"

enter_test() {
    cd "$BATS_TEST_TMPDIR" || return
    # Every process of a test inherits this, which is how strays are found.
    export CHAOS_TEST_MARK=$BATS_TEST_TMPDIR
}

leave_test() { [ -z "${background:-}" ] || kill -KILL "$background" 2>/dev/null || true; }

setup() { enter_test; }
teardown() { leave_test; }

assert_exit() { assert_equal "$chaos_status" "$1"; }

# A run that needs no gdb, and no long wait to see a hang.
quick_run() { chaos_run --no-gdb --hang-timeout 500ms --timeout 120s "$@"; }

# wait_until COMMAND...: polls for WAIT_SECONDS, or a minute, at most.
wait_until() {
    local deadline=$((SECONDS + ${WAIT_SECONDS:-60}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*" || return
        sleep 0.05
    done
}

# Starts `chaos ARG...` with its pid in $background, and its output in files.
start_chaos() {
    chaos "$@" >stdout 2>stderr </dev/null 3>&- &
    background=$!
}

# Waits for it, and takes its output as the last document.
finish_chaos() {
    chaos_status=0
    wait "$background" || chaos_status=$?
    background=
    chaos_json=$(cat stdout)
}

# For `unruly runs_until`.
ranks_are_up() { [ "$(cat chaos-results/*/output/rank-*.txt 2>/dev/null | grep -c '^pid ')" -ge "$1" ]; }
pid_of_rank() { sed -n 's/^pid //p' chaos-results/*/output/"rank-$1.txt"; }

# The processes of this test that belong to a job or to chaos.
strays() {
    local environ
    { grep -lsazxF "CHAOS_TEST_MARK=$CHAOS_TEST_MARK" /proc/[0-9]*/environ || true; } |
        while read -r environ; do
            if grep -qsaz '^CHAOS_RUN_DIR=' "$environ" || grep -qs '^chaos' "${environ%/*}/comm"; then
                basename "${environ%/*}"
            fi
        done
}

has_no_strays() { [ -z "$(strays)" ]; }

parent_of() { ps -o ppid= -p "$1" | xargs; }

# The host directory of the job that a process belongs to.
host_dir_of() { tr '\0' '\n' <"/proc/$1/environ" | sed -n 's/^CHAOS_HOST_DIR=//p'; }

# Each helper below returns at its first failure, so it also fails where bash ignores `set -e`.

# The same job passes with no fault. Takes the options of a run, without faults.
control() {
    local mark
    mark=$BATS_FILE_TMPDIR/control-$(cksum <<<"$* $(env | grep '^UCX_' || true)" | cut -d' ' -f1)
    [ ! -e "$mark" ] || return 0
    quick_run "$@"
    assert_verdict pass || return
    touch "$mark"
}

# gives VERDICT SPEC JOB TRANSPORT [OPTION]...: with its control.
gives() {
    local verdict=$1 spec=$2 job=$3 transport=$4
    shift 4
    control --job "$job" --transport "$transport" "$@" || return
    quick_run --fault "$spec" --job "$job" --transport "$transport" "$@"
    assert_verdict "$verdict" || return
    assert_fired
}

# is_caught SPEC VERDICT PROGRAM CASE COMMENT: the report names the line with this comment, and the
# case's fixed form passes. It needs stack.bash.
is_caught() {
    control --np 2 -- "$3" "$4" || return
    quick_run --np 2 --fault "$1" -- "$3" "$4" fixed
    assert_verdict pass || return
    assert_fired || return
    quick_run --np 2 --fault "$1" -- "$3" "$4"
    assert_chaos ".verdict == \"$2\" and .bug" || return
    assert_explanation "at $(line_of "${3##*/}" "$5")"
}

# holds SPEC JOB TRANSPORT: it passes for a time, and hangs for ever.
holds() {
    local spec=$1
    shift
    gives pass "$spec for=20ms" "$@" || return
    gives hang "$spec for=forever" "$@" || return
    assert_chaos '.bug == false'
}

# scenario NAME VERDICT FRAME...: with its control.
scenario() {
    grep '^@' "$ROOT/faults/scenarios/$1.chaos" >control.chaos
    quick_run --schedule control.chaos
    assert_verdict pass || return
    quick_run --scenario "$1"
    assert_verdict "$2" || return
    assert_frame "${@:3}" || return
    ! grep -qF "{\"$1\"," "$ROOT/runner/diagnose/known.c" || assert_chaos ".known == \"$1\""
}

rank_output() { cat "$(chaos_get .dir)/output/rank-$1.txt"; }

both() {
    "$@" shm || return
    "$@" tcp
}

# says TEXT VERDICT SPEC JOB TRANSPORT: a rank's output, or the report, has TEXT.
says() {
    gives "${@:2}" || return
    grep -qrF -- "$1" "$(chaos_get .dir)/output" || assert_explanation "$1"
}

# uses_protocols FAULT SETTING COUNT: only the second version describes its choices.
uses_protocols() {
    UCX_PROTO_ENABLE=$2 UCX_PROTO_INFO=y quick_run --job active_messages --fault "$1"
    assert_verdict pass || return
    assert_equal "$(rank_output 0 | grep -cm1 'ucp_am_send')" "$3"
}
