#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lockdown refuses windows in the kernel. It cannot be undone, so this has a guest of its own.
# x86 only: no other architecture has windows in the kernel
# guest: --param kernel_windows=1 --env LOCKDOWN=1
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

record()
{
	perf record -q -N -B --no-bpf-event -o perf.data "$@" -- "$BUILD/workloads/kernel_load" 500 file
}

kernel_stacks()
{
	perf script -i perf.data -F brstack | grep -c 0xffff
}

check "before lockdown, -j any,k records" record -j any,k
check "and has stacks of the kernel" kernel_stacks

mount -t securityfs securityfs /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
check_status "under lockdown it is refused" 255 record -e ext_lbr//k -j any,k
check_match "pmu-user says why" 'lock' "$(pmu-user record -j any,k -- true 2>&1)"
check "a plain -b still records" record -b
check_equal "with no stack of the kernel" 0 "$(kernel_stacks)"
finish
