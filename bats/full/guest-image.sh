#!/usr/bin/env bash
# Makes the kernel and initramfs of the Soft-RoCE guest: guest-image.sh DIR
# Debian's kernel package is only unpacked, never installed.
set -euo pipefail

here=$(realpath "${0%/*}")
PATH=$PATH:/usr/sbin:/sbin
rm -rf "$1"
mkdir -p "$1"/{kernel,root/{bin,modules}}
cd "$1"

package=$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: //p')
release=${package#linux-image-}
apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "$package"
dpkg-deb -x ./*.deb kernel
depmod -b kernel "$release"

# In the order in which they must be loaded.
modprobe -d "$PWD/kernel" -S "$release" -C /dev/null --show-depends -a \
    virtio_pci 9pnet_virtio 9p crc32_generic ib_uverbs rdma_ucm rdma_rxe dummy |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
        cp "$module" root/modules
        echo "/modules/${module##*/}"
    done >root/load-order

cp /bin/busybox root/bin
cp "$here/guest-init.sh" root/init
(cd root && find . | busybox cpio -o -H newc 2>/dev/null) >initrd
cp kernel/boot/vmlinuz-* vmlinuz # with today's date, for make
rm -rf kernel root ./*.deb
