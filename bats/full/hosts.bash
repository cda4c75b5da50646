# A cluster of namespaces on this machine. Each host has its own name, address,
# /dev/shm, /run and boot id; all but the first also their own pids and clock.
# They share the file system, and their bridge leads nowhere.
# shellcheck shell=bash disable=SC2154

HOST_LIFE_SECONDS=1500

# on HOST COMMAND...
on() { "$ROOT/bats/full/remote-shell.sh" "$1" "$(printf 'cd %q && ' "$PWD" && printf '%q ' "${@:2}")"; }

host_is_up() { [ -e "$CLUSTER/$1.up" ]; }

start_host() {
    local name=$1 number=$2 apart=()
    ((number == 1)) || apart=(--pid --mount-proc --time --monotonic $((number * 100000)))
    # shellcheck disable=SC2016
    unshare --net --uts --ipc --mount --fork --kill-child "${apart[@]}" bash -ec '
        hostname "$1"
        mount -t tmpfs tmpfs /dev/shm
        mount -t tmpfs tmpfs /run
        mount -t sysfs sysfs /sys
        mount --bind "$CLUSTER/hosts" /etc/hosts
        cat /proc/sys/kernel/random/uuid >/run/boot_id
        mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
        ip link set lo up
        touch "$CLUSTER/$1.up"
        sleep "$2" & wait' host "$name" "$HOST_LIFE_SECONDS" </dev/null >>"$CLUSTER/log" 2>&1 3>&- &
    local parent=$!
    disown "$parent"
    wait_until host_is_up "$name"
    ps -o pid= --ppid "$parent" | xargs >"$CLUSTER/$name.pid"
}

# start_hosts DIR COUNT: node1, node2, ... From then on `chaos` runs on node1.
start_hosts() {
    local number
    export CLUSTER=$1/cluster
    mkdir -p "$CLUSTER/bin"
    echo "127.0.0.1 localhost" >"$CLUSTER/hosts"
    for number in $(seq "$2"); do
        echo "192.0.2.$number node$number" >>"$CLUSTER/hosts"
        start_host "node$number" "$number"
    done
    on node1 sh -ec 'ip link add eth0 type bridge; ip address add 192.0.2.1/24 dev eth0; ip link set eth0 up'
    for number in $(seq 2 "$2"); do
        on node1 ip link add "port$number" master eth0 up type veth \
            peer name eth0 netns "$(cat "$CLUSTER/node$number.pid")"
        on "node$number" sh -ec "ip address add 192.0.2.$number/24 dev eth0; ip link set eth0 up"
    done
    export OMPI_MCA_plm_rsh_agent=$ROOT/bats/full/remote-shell.sh OMPI_MCA_plm_rsh_no_tree_spawn=1
    export UCX_NET_DEVICES=eth0
    runs_on_first_host "$CHAOS"
}

# Puts a command of this name first on PATH, which runs PROGRAM on node1.
runs_on_first_host() {
    # shellcheck disable=SC2016
    printf '#!/bin/bash\nexec nsenter -t %s -n -u -i -m --wd="$PWD" %q "$@"\n' \
        "$(cat "$CLUSTER/node1.pid")" "$1" >"$CLUSTER/bin/${1##*/}"
    chmod +x "$CLUSTER/bin/${1##*/}"
    [[ $PATH == "$CLUSTER/bin:"* ]] || export PATH=$CLUSTER/bin:$PATH
    [ "$1" != "$CHAOS" ] || export CHAOS=$CLUSTER/bin/chaos
}

# Ending a host's first process ends all in its pid namespace.
stop_host() {
    local pid children
    pid=$(cat "$CLUSTER/$1.pid") && rm "$CLUSTER/$1.pid"
    mapfile -t children < <(ps -o pid= --ppid "$pid")
    kill -KILL "$pid" "${children[@]// /}"
}

stop_hosts() {
    local file
    for file in "$CLUSTER"/*.pid; do
        [ ! -e "$file" ] || stop_host "$(basename "$file" .pid)"
    done
}

shared_memory_is_empty() {
    local file
    for file in "$CLUSTER"/*.pid; do
        [ -z "$(on "$(basename "$file" .pid)" ls -A /dev/shm)" ] || return
    done
}

assert_nothing_left() {
    wait_until has_no_strays
    wait_until shared_memory_is_empty
}
