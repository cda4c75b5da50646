#!/usr/bin/env bash
# Rewrites matrix.txt and the table of bugs: update.sh CHAOS SCRATCH_DIR
set -euo pipefail

chaos=$1 scratch=$2 here=${0%/*}

# A sweep exits 1 when it has findings, which is no failure here.
matrix() {
    { "$chaos" sweep --matrix --no-shrink --no-gdb --json --out "$scratch" "$@" || [ $? = 1 ]; } |
        jq -r '.table[] | .fault as $fault | .cells | to_entries[] |
            [$fault, .key, (.value.outcomes | keys[0]) + (if .value.bugs > 0 then " (bug)" else "" end)] | @tsv' |
        awk -F'\t' '{ printf "%-20s %-36s %s\n", $1, $2, $3 }'
}

mkdir -p "$scratch"
{
    matrix --class legal,failure,violation --job alltoall,p2p,persistent,rma,threads \
        --transport shm,tcp --parallel 2 --hang-timeout 400ms
    matrix --np 224 --job alltoall --fault dup_ats --fault delay_ats --fault drop_completion --fault race_freelist --hang-timeout 2s
    matrix --np 224 --job rma --fault stall_flush
} >"$scratch/matrix.txt"
mv "$scratch/matrix.txt" "$here"

sed -i '/^|/d' "$here/README.md"
{
    echo '| what goes wrong | kind | cause | UCX 1.22, Open MPI 5 | command |'
    echo '|---|---|---|---|---|'
    grep -lE '^@about "(real|latent) bug' "$here"/../faults/scenarios/*.chaos | while read -r file; do
        name=$(basename "$file" .chaos)
        echo "| $(sed -nE 's/^@about "(real|latent) bug: (.*)"/\2 | \1/p' "$file") |" \
            "$(sed -n 's/^# //p' "$file" | tr '\n' ' ' | sed -E 's/^A (real|latent) [a-z]* in /In /')|" \
            "$(awk -F'|' -v name="$name" '$1 == name { print $2 ($3 ? ": " $3 : "") }' "$here/today.txt") |" \
            "\`chaos run --scenario $name\` |"
    done
} >>"$here/README.md"
