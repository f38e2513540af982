#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A file on persistent memory is resident, and still no window reads it.
# guest: --append memmap=64M!1G
# needs: abi/pages_test
# x86 only: it makes persistent memory with x86's memmap=
. "$ROOT/selftests/lib/tap.sh"

modprobe -d "$KERNEL_DIR/root" -a nd_e820 nd_pmem ext4 crc32c_generic 2>/dev/null
for _ in {1..50}; do [[ -e /dev/pmem0 ]] || sleep 0.2; done
[[ -e /dev/pmem0 ]] || skip_all "this kernel has no persistent memory"

mkdir dax
check "a DAX file system mounts" sh -c \
	'mkfs.ext4 -q -b 4096 /dev/pmem0 && mount -o dax /dev/pmem0 dax && cp /bin/sh dax/file'
check "windows stop there with page_refused" env DAX_FILE=dax/file \
	"$BUILD/abi/pages_test" -t dax_is_refused
check_match "and the test ran" 'pass:1 ' "$output"
umount dax
finish
