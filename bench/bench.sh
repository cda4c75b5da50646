#!/usr/bin/env bash
# The timed figures of docs/measurements.md: bench.sh BUILD_DIR [PART]...
# ROUNDS overrides the number of rounds of each comparison.
# shellcheck disable=SC2317 # the parts and their sides are called by name
set -euo pipefail

build=$(realpath "$1")
shift
chaos=$build/bin/chaos programs=$build/bench 
patched=$build/lib/chaos/ucx unpatched=$build/ucx-plain/stage/lib
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The median, and the quartiles in brackets.
# shellcheck disable=SC2016 # variables of jq's
statistics='def at($share): sort | .[(length - 1) * $share | round];
    def shown: if fabs >= 100 then round elif fabs >= 10 then . * 10 | round / 10 else . * 1000 | round / 1000 end;
    def spread: "\(at(0.5) | shown) (\(at(0.25) | shown) to \(at(0.75) | shown))";'

# Both take ROUND OURS THEIRS, and set $ours and $theirs.
one_then_other() {
    if (($1 % 2)); then
        ours=$($2) theirs=$($3)
    else
        theirs=$($3) ours=$($2)
    fi
}

batch_by_batch() {
    rm -f turn-*
    mkfifo turn-{0,1}-{0,1}
    TURN=$(($1 % 2)) $2 >ours &
    theirs=$(TURN=$((1 - $1 % 2)) $3)
    wait $!
    ours=$(<ours)
}

# compare TITLE ROUNDS UNIT OURS THEIRS [INTERLEAVING]: each side is a command that prints a figure.
# The sides take turns at going first, and each round gives one ratio.
compare() {
    local round ours theirs
    for ((round = 0; round < ${ROUNDS:-$2}; round++)); do
        "${6:-one_then_other}" "$round" "$4" "$5"
        echo "[${ours:?}, ${theirs:?}]"
    done | jq -rs --arg title "$1" --arg unit "$3" "$statistics"'
        "\($title), \(length) rounds\n    \(map(.[0]) | at(0.5) | shown) against \(map(.[1]) | at(0.5) | shown) \($unit);" +
        " ratio \(map(.[0] / .[1]) | spread); difference \(map(.[0] - .[1]) | spread)"'
}

milliseconds() {
    local start=$EPOCHREALTIME
    "$@" >/dev/null || return
    awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print (end - start) * 1000 }'
}

# plain UCX_DIR|system NP PROGRAM...: only the settings without which Open MPI would not use UCX here.
plain() {
    LD_LIBRARY_PATH=${1#system} UCX_TLS=posix,cma,self timeout 600 mpirun --allow-run-as-root \
        --oversubscribe --mca pml ucx --mca osc ucx,sm --mca osc_ucx_priority 101 --mca opal_common_ucx_tls any \
        --mca opal_common_ucx_devices any --mca oob_tcp_if_include lo --mca btl ^tcp,openib,ofi,uct \
        -np "${@:2}" </dev/null
}

# watched instrumented|system PROGRAM...: what rank 0 prints, with a fault armed that it never meets.
watched() {
    rm -rf results
    "$chaos" run --out results --ucx "$1" --fault delay_msg:msg=stream --np 2 -- "${@:2}" \
        </dev/null >report || grep -q ^not_fired report || return
    cat results/*/output/rank-0.txt
}

run() { "$chaos" run --out results "$@" </dev/null; }

point() { compare "libfiu's fiu_fail, against a disarmed point" 9 ns "$programs/point libfiu" "$programs/point ours"; }

# instructions UCX_DIR BYTES: to send and receive one message.
instructions() {
    LD_LIBRARY_PATH=$1 UCX_TLS=posix,cma UCX_MEM_EVENTS=n timeout 300 valgrind --tool=callgrind --fair-sched=yes \
        --toggle-collect=counted --callgrind-out-file=/dev/null "$programs/ucp_steps" "$2" 1000 2>&1 |
        awk '/Collected/ { print $NF / 1000 }'
}

patches() {
    local kind bytes
    for kind in latency bandwidth; do
        compare "$kind: instrumented UCX with nothing armed, against the unpatched one" 41 ns \
            "plain $patched 2 $programs/pingpong $kind" "plain $unpatched 2 $programs/pingpong $kind" batch_by_batch
    done
    for bytes in 8 1048576; do
        ROUNDS=1 compare "instructions for a message of $bytes bytes: the same two" 1 instructions \
            "instructions $patched $bytes" "instructions $unpatched $bytes"
    done
}

watching() {
    local kind
    for kind in latency bandwidth; do
        compare "$kind: chaos run, against mpirun on the instrumented UCX" 41 ns \
            "watched instrumented $programs/pingpong $kind" "plain $patched 2 $programs/pingpong $kind" batch_by_batch
        compare "$kind: chaos run --ucx system, against mpirun on the system's UCX" 41 ns \
            "watched system $programs/pingpong $kind" "plain system 2 $programs/pingpong $kind" batch_by_batch
    done
}

hpcc() {
    # Order 2000 in blocks of 80, on a 1 x 2 grid; the rest selects one variant of each step.
    printf '%s\n' '' '' HPL.out 8 1 2000 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 '' 0 1200 0 40 \
        >hpccinf.txt
    compare "hpcc: chaos run, against mpirun" 21 ms \
        "milliseconds run --np 2 -- hpcc" "milliseconds plain $patched 2 hpcc"
    grep -q '^Success=1' hpccoutf.txt
}

modules() {
    local row fault loop
    for row in 'late_data freed 300000' 'audit_mpi persistent 3000000' 'late_put flushed 1000000' 'audit_mpi flushed 1000000'; do
        read -r fault loop <<<"$row"
        compare "$fault on the loop $loop, against mpirun" 3 ms \
            "milliseconds run --np 2 --fault $fault -- $programs/loops $loop" "milliseconds plain $patched 2 $programs/loops $loop"
    done
}

trivial() {
    compare "a trivial run of 2 ranks: chaos run, against mpirun" 41 ms \
        "milliseconds run --np 2 -- $programs/pingpong nothing" \
        "milliseconds plain $patched 2 $programs/pingpong nothing"
}

memory() {
    local rounds
    for rounds in 50000 5000000; do
        compare "a rank's memory after $rounds exchanges: chaos run, against mpirun" 3 KiB \
            "watched instrumented $programs/pingpong memory $rounds" \
            "plain $patched 2 $programs/pingpong memory $rounds"
    done
}

diagnosis() {
    local shape np
    echo "diagnosis and all reports from generated records, the median of 3 runs"
    for shape in straggler ring lock crash; do
        for np in 224 2240 22400; do
            for _ in 1 2 3; do "$programs/diagnose" "$shape" "$np" . | sed 's/.*/[&]/; s/ /,/'; done |
                jq -rs "$statistics"' "\(map(.[0] * 1000) | at(0.5) | shown) ms, \(map(.[1] / 1024) | at(0.5) | shown) MiB"'
        done | paste -sd'|' | sed "s/|/; /g; s/^/    $shape at 224, 2240 and 22400 ranks: /"
    done
}

# shell_loop NP PROGRAM...
shell_loop() {
    local start=$EPOCHREALTIME
    for _ in {1..20}; do plain "$patched" "$@" >/dev/null; done
    jq -n "20 / ($EPOCHREALTIME - $start)"
}

# Only the trials in which a fault fired count, over the whole command's time.
sweep_rate() {
    local start=$EPOCHREALTIME
    rm -rf results
    "$chaos" sweep --budget 20s --seed "$RANDOM" --out results --np "$1" -- "${@:2}" </dev/null >/dev/null
    jq -s "(map(select(.fired > 0)) | length) / ($EPOCHREALTIME - $start)" results/*/trials.jsonl
}

sweeps() {
    local np program="$build/test/rounds keeps_state"
    for np in 2 8; do
        compare "a sweep of an unmodified program at $np ranks, against a shell loop around mpirun" 3 "per second" \
            "sweep_rate $np $program" "shell_loop $np $program"
    done
}

finds() { "$1" sweep --np 3 --first --out results -- "$build/test/races" "${@:2}" </dev/null || [ $? = 1 ]; }

to_test() {
    local name
    for name in $("$build/test/races"); do
        compare "$name: from the command to a shrunk, confirmed test, against one launch" 1 ms \
            "milliseconds finds $chaos $name" "milliseconds plain $patched 3 $build/test/races $name"
    done
}

# until_first_pass PROGRAM...: the milliseconds until a green sweep has covered every site.
until_first_pass() {
    rm -rf results
    "$chaos" sweep --np 4 --budget 20s --out results -- "$@" </dev/null >/dev/null
    jq -s 'map(select(.first_pass).at) | max * 1000' results/*/trials.jsonl
}

first_pass() {
    local program flags
    read -ra flags < <(pkg-config --cflags --libs PETSc)
    cp /usr/share/lammps/examples/melt/in.melt .
    mpicc -g -O1 /usr/share/petsc/*/share/petsc/examples/src/ksp/ksp/tutorials/ex45.c "${flags[@]}" -lm -o ex45
    for program in 'lmp -in in.melt' './ex45 -da_refine 2 -pc_type gamg'; do
        compare "the first pass of $program, against one run" 3 ms \
            "until_first_pass $program" "milliseconds plain $patched 4 $program"
    done
}

# until_report CASE: the milliseconds until the sweep prints its finding.
until_report() {
    "$chaos" sweep --np 4 --first --no-shrink --out results -- "$build/test/sites" "$1" </dev/null 2>&1 |
        awk '/found after/ { print $4 * 1000 }' || [ $? = 1 ]
}

finding() {
    local name
    for name in races_in_late_step races_with_no_call expects_message_in_time; do
        compare "$name: from the command to its report, against one run" 3 ms \
            "until_report $name" "milliseconds plain $patched 4 $build/test/sites $name"
    done
}

trapped() {
    rm -rf results
    run --np 1 --fault pause:at=visited:after=1000000000 -- "$programs/hit" >report || grep -q ^not_fired report
    cat results/*/output/rank-0.txt
}

hit() { compare "a call with a place that does not fire, against one with none" 5 ns trapped "plain $patched 1 $programs/hit"; }

hangs() {
    local np
    echo "from the last progress to the full hang report, gdb included"
    for np in 32 224; do
        run --np "$np" --expect hang --json -- "$build/test/hangs" cycle_in_crowd |
            jq -r '"    \(.np) ranks: \(.report_seconds * 10 | round / 10) s, culprits \(.culprits)"'
    done
}

parts=(point hit patches watching hpcc modules trivial memory diagnosis sweeps first_pass to_test finding hangs)
[ $# -gt 0 ] || set -- "${parts[@]}"
for part; do
    [[ " ${parts[*]} " == *" $part "* ]] || { echo "unknown part $part; choose from: ${parts[*]}" >&2 && exit 2; }
    "$part"
done
