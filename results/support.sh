#!/usr/bin/env bash
# Prints the table of fault x UCX x transport: support.sh BUILD_DIR STACK...
# Each cell is one run of the fault on its own job, after that job has passed alone.
set -euo pipefail

root=$(realpath "${0%/*}/..")

# column CHAOS TRANSPORT UCX_MODE, with "FAULT JOB BY_VERBS" lines on standard input.
column() {
    local fault job by_verbs verdict
    local -A control
    outcome() {
        "$1" run --transport "$2" --ucx "$3" --no-gdb --hang-timeout 1s --timeout 100s \
            --out "${TMPDIR:-/tmp}/chaos-support-$$" "${@:4}" </dev/null 2>&1 |
            sed -n '1{s/.*unavailable.*/n\/a/; s/:.*//; s/not_fired/-/; p}' || true
    }
    while read -r fault job by_verbs; do
        if [[ $2 == verbs && $by_verbs == false ]]; then
            echo
            continue
        fi
        control[$job]=${control[$job]:-$(outcome "$@" --job "$job")}
        verdict=$(outcome "$@" --fault "$fault")
        [[ ${control[$job]} == pass || $verdict == n/a ]] || verdict=void
        echo "$verdict"
    done
    rm -rf "${TMPDIR:-/tmp}/chaos-support-$$"
}

if [ "$1" = column ]; then
    column "${@:2}"
    exit
fi

build=$(realpath "$1") work=$(realpath "$1")/guest/work
chaos=$build/bin/chaos
shift
rm -rf "$work" && mkdir -p "$work" && cd "$work"
"$chaos" list --json | jq -r '.faults[] |
    "\(.name) \(.job) \(.family | test("messages|links|Completions|Verbs"))"' >faults

# add TITLE COMMAND...: the command prints a column.
add() {
    echo "$1" >&2
    { echo "$1" && echo --- && "${@:2}" <faults; } >"column-$((++columns + 10))"
}
here() { "$root/bats/full/loopback-only.sh" "$root/results/support.sh" column "$@"; }
in_guest() {
    # shellcheck disable=SC2016
    "$root/bats/full/guest.sh" "$build/guest" "$work" sh -c '"$@" <faults >cells' sh \
        env "UCX_TLS=$1,self" "$root/results/support.sh" column "$chaos" verbs instrumented </dev/null >&2
    cat cells
}

columns=0
# shellcheck disable=SC2016
add fault sed 's/ .*//; s/.*/`&`/'
add "ours shm" here "$chaos" shm instrumented
add "ours tcp" here "$chaos" tcp instrumented
add "ours rc" in_guest rc_verbs,ud_verbs
add "ours ud" in_guest ud_verbs
for stack; do
    title=${stack##*-}
    [ "$stack" != debian ] || title=1.13
    [[ $stack != mpich* ]] || title="MPICH $title"
    for transport in shm tcp; do
        PATH=$build/stacks/$stack/bin:$PATH add "$title $transport" here "$chaos" "$transport" system
    done
done

cat <<'END'
# Faults by UCX release and transport

`make support` writes this page. Each cell is the verdict of one `chaos run --fault NAME`, on the
fault's own job and with its typical triggers. Where a fault races with the job, as `conn_reset` does,
another run may give another verdict.

`ours` is the instrumented UCX 1.13.1; `rc` and `ud` are `rc_verbs` and `ud_verbs` on Soft-RoCE. The
other columns use `--ucx system`: Debian's UCX 1.13 and conda-forge's 1.15 under Open MPI 4.1, 1.18 and
1.22 under Open MPI 5.0, and 1.22 under MPICH 5.0.

`n/a`: the fault is unavailable there. `-`: that job never made it fire. `void`: the job does not pass
there with no fault, so nothing is shown. An empty cell was not run.

END
paste -d'|' column-* | sed 's/|/ | /g; s/.*/| & |/'
