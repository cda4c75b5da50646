# A private Slurm on the hosts of hosts.bash: node1 is the controller, where
# jobs are submitted, and the others compute.
# shellcheck shell=bash

write_slurm_configuration() {
    cat >"$SLURM_CONF" <<END
ClusterName=chaos
SlurmctldHost=node1
SlurmUser=root
AuthInfo=socket=$CLUSTER/munge.socket
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
TmpFS=/run
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MessageTimeout=100
NodeName=node[2-$1] CPUs=28
PartitionName=all Nodes=ALL Default=YES
END
    # Named, so that slurmd does not look for the machine's cgroups; nothing here uses them.
    echo CgroupPlugin=cgroup/v1 >"$CLUSTER/cgroup.conf"
}

# daemon HOST COMMAND...: on node1 it is noted, as no pid namespace ends it there.
daemon() {
    if [ "$1" = node1 ]; then
        nsenter -t "$(cat "$CLUSTER/node1.pid")" -n -u -i -m timeout "$HOST_LIFE_SECONDS" "${@:2}" \
            </dev/null >>"$CLUSTER/log" 2>&1 3>&- &
        echo "$!" >>"$CLUSTER/daemons"
    else
        on "$1" env "SLURM_CONF=$SLURM_CONF" "${@:2}" </dev/null >>"$CLUSTER/log" 2>&1 3>&- &
    fi
    disown "$!"
}

nodes_are_idle() { [ "$(sinfo --noheader --format %T 2>/dev/null)" = idle ]; }
queue_is_empty() { [ -z "$(squeue --noheader)" ]; }

# start_slurm DIR HOST_COUNT
start_slurm() {
    local command number chaos=$CHAOS path=$PATH
    start_hosts "$1" "$2"
    # Batch scripts run chaos on their own node, and mpirun goes through Slurm.
    rm "$CLUSTER/bin/chaos"
    unset OMPI_MCA_plm_rsh_agent OMPI_MCA_plm_rsh_no_tree_spawn
    export CHAOS=$chaos SLURM_CONF=$CLUSTER/slurm.conf PATH=$path
    write_slurm_configuration "$2"
    for command in sbatch salloc scancel scontrol sinfo squeue; do
        runs_on_first_host "$(command -v "$command")"
    done
    (umask 077 && head -c 64 /dev/urandom >"$CLUSTER/munge.key")
    daemon node1 munged --foreground --force --key-file "$CLUSTER/munge.key" \
        --socket "$CLUSTER/munge.socket" --pid-file /run/munged.pid --seed-file /run/munged.seed
    wait_until test -S "$CLUSTER/munge.socket"
    daemon node1 slurmctld -D
    for number in $(seq 2 "$2"); do
        on "node$number" mkdir /run/slurmd
        daemon "node$number" slurmd -D
    done
    wait_until nodes_are_idle || { tail -n 20 "$CLUSTER/log" && false; }
}

stop_slurm() {
    xargs kill <"$CLUSTER/daemons"
    stop_hosts
}
