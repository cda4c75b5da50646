#!/usr/bin/env bash
# Stands where ssh would, between the hosts of hosts.bash: remote-shell.sh HOST WORD...
# Like ssh, it passes no environment on, except the mark that finds a test's strays.
set -euo pipefail

target=$(cat "$CLUSTER/$1.pid")
shift
exec env -i HOME=/run PATH=/usr/bin:/usr/sbin "CHAOS_TEST_MARK=${CHAOS_TEST_MARK:-}" \
    nsenter --target "$target" --net --uts --ipc --mount --pid --time bash -c "$*"
