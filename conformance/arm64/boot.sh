#!/usr/bin/env bash
# Boots an emulated arm64 machine whose files are those of the folders, and passes if its init does:
# boot.sh KERNEL 'ARGUMENTS OF INIT' FOLDER...
set -euo pipefail

kernel=$1 arguments=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The kernel unpacks each archive over those before it.
for folder; do
  (cd "$folder" && find . | cpio --quiet --create --format=newc --owner=0:0)
done >"$work/initrd"

# The Cortex-A76 has pages of 4, 16 and 64 KiB. One case fills an arena of 4 GiB.
# Page-table isolation would make the emulator flush its TLB at every system call.
qemu-system-aarch64 -machine virt -cpu cortex-a76 -smp 2 -m 8G -nic none -display none -monitor none \
  -serial stdio -no-reboot -kernel "$kernel" -initrd "$work/initrd" \
  -append "console=ttyAMA0 quiet panic=-1 mitigations=off kpti=0 init_on_alloc=0 -- $arguments" </dev/null | sed -u 's/\r$//' | tee "$work/console"
grep -qx 'init: passed' "$work/console"
