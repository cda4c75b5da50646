#!/usr/bin/env bash
# Applies a patch series in order: apply.sh SERIES_DIR SOURCE_DIR
set -euo pipefail

series=$1 source=$2

for patch in "$series"/*.patch; do
    if ! reason=$(patch -p1 -d "$source" --forward --batch \
        --no-backup-if-mismatch <"$patch" 2>&1); then
        echo "patch $patch does not apply to $source:" >&2
        grep -v '^patching file' <<<"$reason" >&2
        exit 1
    fi
done
