#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The in-process recorder as an ordinary user on the guest kernels, with all else closed to it.
# cli/inprocess has the rest.
# shellcheck disable=SC2317  # check_status() calls the function
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

workloads=$BUILD/workloads
record=(pmu-user record --no-module -b)

# Yama cannot be lowered from 3, so programs_long.sh has a guest of its own for that.
closed()
{
	# shellcheck disable=SC2016
	unshare --mount sh -c 'for folder in /tmp /var/tmp /dev/shm; do
			mount -o remount,bind,ro,noexec $folder || exit; done; exec "$@"' sh \
		setpriv --reuid 65534 --regid 65534 --clear-groups "$workloads/leaving" confine "$@"
}

check_status "with no ptrace, no perf event and no folder to write to" 7 closed sh -c 'exec "$@" >&3' \
	sh "${record[@]}" -o - -- "$workloads/lifecycle" "$workloads"/lifecycle_{first,second}.so 3>perf.data
check_match "it records in the process" 'by inprocess$' "$output"
check "every sample is true" pmu-user validate perf.data
check_equal "each library is announced" 2 \
	"$(pmu-user dump perf.data | grep MMAP2 | grep -aoE 'lifecycle_(first|second)\.so' | sort -u | wc -l)"
check "new code among many mappings" "${record[@]}" -o jit.data -- \
	"$workloads/hard_to_follow" mappings 1000 20
check_match "is announced" 'MMAP2.*r-x.*//anon' "$(pmu-user dump jit.data)"
for case in own-pending bad-addresses; do
	check "$case" "${record[@]}" -o own.data -- "$workloads/own_state" $case
done
check "a perf event paces it" pmu-user record --recorder=inprocess -b -F 100 -o own.data -- \
	"$workloads/own_state" blocked-thread
check_match "and gives samples" 'wrote [1-9]' "$output"
# Under QEMU, a process's first tick often comes before its event has been set up.
pmu-user record -q --recorder=inprocess -F 2000 -o own.data -- \
	sh -c "for i in 1 2 3 4 5 6; do '$workloads/spin_for' 250; done" 2>/dev/null
check_equal "no process falls silent after it" 6 "$(pmu-user dump --json own.data |
	jq -r 'select(.kind == "SAMPLE") | .pid' | sort | uniq -c | awk '$1 > 5' | tail -n 6 | wc -l)"
finish
