#!/usr/bin/env bash
# Fuzzes one reader, starting from the project's own files:
#   fuzz.sh schedule|records CORPUS_DIR [LIBFUZZER_OPTION]...
set -euo pipefail

root=$(realpath "${0%/*}/..") reader=$1 corpus=$2
mkdir -p "$corpus"
if [ "$reader" = schedule ]; then
    cp "$root"/faults/scenarios/* "$corpus"
else
    find "$root/bats/formats" -name records.bin | while read -r file; do
        cp "$file" "$corpus/sample-$(cksum <"$file" | cut -d' ' -f1)"
    done
fi
exec "$root/build/fuzz/$reader" -artifact_prefix="$corpus-" -timeout=60 "${@:3}" "$corpus"
