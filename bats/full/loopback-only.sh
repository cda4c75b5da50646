#!/usr/bin/env bash
# Runs a command in a network namespace that has only loopback, since Open MPI 5
# cannot be told to keep to it: loopback-only.sh COMMAND...
user=()
[ "$(id -u)" = 0 ] || user=(--map-root-user)
# shellcheck disable=SC2016
exec unshare --net "${user[@]}" sh -c 'PATH=$PATH:/sbin ip link set lo up && exec "$@"' sh "$@"
