#!/bin/busybox sh
# The guest's first process. It takes the host's files as its own, read-only,
# brings Soft-RoCE up on a link that leads nowhere, and runs the given script.
# shellcheck shell=dash
/bin/busybox --install -s /bin
trap 'poweroff -f' EXIT
set -e

while read -r module; do insmod "$module"; done </load-order
mkdir -p /host /task
share() { mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"; }
share root /host ro,cache=loose
share task /task ro
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs devtmpfs /host/dev
mkdir /host/dev/shm /host/dev/pts
ln -s /proc/self/fd /host/dev/fd
mount -t devpts devpts /host/dev/pts
mount -t tmpfs tmpfs /host/dev/shm
mount -t tmpfs tmpfs /host/run
share work "/host$(cat /task/directory)" cache=mmap
cp /task/* /host/run

hostname localhost
ulimit -l unlimited
export PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin HOME=/run TMPDIR=/run
chroot /host /bin/sh -ec '
    ip link set lo up
    ip link add d0 type dummy
    ip address add 192.0.2.1/24 dev d0
    ip link set d0 up
    rdma link add rxe0 type rxe netdev d0'
status=0
setsid -c chroot /host /bin/bash /run/script || status=$?
echo "$status" >"/host$(cat /task/directory)/.guest-status"
