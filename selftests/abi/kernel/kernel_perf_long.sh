#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stock perf's own options for the kernel's branches. validate holds each against live text.
# x86 only: no other architecture has windows in the kernel
# guest: --param kernel_windows=1
# timeout: 900
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

# records OPTION...
records()
{
	rm -f perf.data
	check "perf record $*" perf record -q -N -B --no-bpf-event -F 500 -o perf.data "$@" -- \
		"$BUILD/workloads/kernel_load" 300 file pipe
	check "it validates" pmu-user validate perf.data
	check "and has stacks of the kernel" \
		test "$(perf script -F brstack | grep -c '0xffff.*/0xffff')" -ge "${least:-8}"
}

for filter in any any_call any_ret call ind_call cond; do
	records -j "$filter,k"
done
# The kernel is built without jump tables.
least=1 records -j ind_jmp,k
for model in 1 2 3 4 5 6; do
	records -e "ext_lbr/model=$model/k" -j any,k
done
records -a -e cycles:k -b
records -j any,u,k,save_type,priv -g -I
# The runner hides their names, for speed.
check "perf names the kernel's functions" grep -Ec 'vfs_(read|write)\+0x[0-9a-f]+/.*/RET' \
	<(unshare -m sh -c 'umount /proc/kallsyms && perf script -F brstacksym')
finish
