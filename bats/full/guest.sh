#!/usr/bin/env bash
# Runs a command in a guest that has a Soft-RoCE device and no network:
#   guest.sh IMAGE_DIR WORK_DIR COMMAND...
# The guest sees this host's files, and can write only in WORK_DIR, where the
# command starts. GUEST_SECONDS bounds its life.
set -euo pipefail

image=$1 work=$(realpath -m "$2")
shift 2
task=$(mktemp -d)
trap 'rm -rf "$task" "$work/.guest-status"' EXIT
mkdir -p "$work"
printf %s "$work" >"$task/directory"
printf 'cd %q && PATH=%q exec %s\n' "$work" "$PATH" "${*@Q}" >"$task/script"

share() { echo "local,mount_tag=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:-}"; }

timeout --foreground "${GUEST_SECONDS:-3600}" \
    qemu-system-x86_64 -accel tcg -cpu max,-avx,-avx2 -smp 2 -m 3G -nic none \
    -display none -nodefaults -serial mon:stdio -no-reboot \
    -kernel "$image/vmlinuz" -initrd "$image/initrd" \
    -append 'console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off' \
    -virtfs "$(share root / ,readonly=on)" -virtfs "$(share task "$task" ,readonly=on)" \
    -virtfs "$(share work "$work")"
exit "$(cat "$work/.guest-status" 2>/dev/null || echo 125)"
