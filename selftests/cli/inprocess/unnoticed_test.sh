#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A program cannot tell that the in-process recorder is in it, and is sampled all the same.
# shellcheck source=selftests/lib/inprocess.sh
. "$ROOT/selftests/lib/inprocess.sh"

for case in $(own_state); do
	check "$case: unrecorded" own_state "$case"
	check "$case: recorded" "${record[@]}" -g -- own_state "$case"
	check_match "$case: sampled" ' sampled$' "$(perf script -G -F ip,sym)"
	check "$case: every sample is true" pmu-user validate perf.data
	if [[ $case == bad-addresses ]]; then
		check_match "windows reach the faults" 'touch\+' "$(perf script -G -F brstacksym)"
		check_equal "and none gets past one" 0 \
			"$(perf script -G -F brstacksym | grep -c 'touch+[^/]*/exit')"
	fi
done

rates=("")
if "${record[@]}" -F 10000 -- true 2>/dev/null; then
	rates+=(-F10000)
	for case in blocked-thread own-pending small-stacks racing-unmap racing-protect free-hole; do
		check "$case, paced by an event" "${record[@]}" -F 10000 -- own_state $case
	done
else
	skip "pacing by an event" "perf_event_open() is not allowed here"
fi
for rate in "${rates[@]}"; do
	for case in short-waits handled-signals pipe-writes device-reads job-control; do
		check "undisturbed $rate: $case" "${record[@]}" ${rate:+"$rate"} -- undisturbed $case
	done
done

# shellcheck disable=SC2016
check_equal "the environment, descriptors, limits and ignored signals are the program's own" \
	"$(env -i A=b LD_PRELOAD= sh -c 'env; ls /proc/$$/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status')" \
	"$(env -i A=b LD_PRELOAD= "$PMU_USER" "${record[@]:1}" -- \
		sh -c 'env; ls /proc/$$/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status' 2>/dev/null)"

check "a filter that spares the recorder" "${record[@]}" -- leaving mild-filter
finds "under that filter" sampled
for case in harsh-filter strict-filter filtered-child; do
	if ! leaving $case &>/dev/null; then
		skip $case "it cannot be had under another filter"
		continue
	fi
	check "$case does not kill the program" "${record[@]}" -- leaving $case
	check_match "$case is warned of" 'leaving\[[0-9]+\]: not recorded.*seccomp filter' "$output"
	finds "beside $case" sampled
done
check_status "a filter that came unseen kills" $((128 + 31)) \
	prlimit --core=0 "${record[@]}" -- leaving unseen-filter
check_match "and the recorder owns up" 'died of SIGSYS.*--recorder=ptrace' "$output"
check_match "also in a child" 'leaving\[[0-9]+\]: killed while the recorder was at work' \
	"$(prlimit --core=0 "${record[@]}" -- sh -c 'leaving unseen-filter; true' 2>&1)"

# The filter is judged by a list of the library's system calls, which must be complete.
calls()
{
	grep -ohE "$1" "${@:2}" | grep -oE 'SYS_[a-z_0-9]+' | sort -u
}

library=$ROOT/user/lib/inprocess
check_equal "that list lacks only the calls that the program itself asks for" \
	$'SYS_close_range\nSYS_execveat' \
	"$(comm -23 <(calls 'sys\(SYS_\w+' "$library"/{program.c,preload/*.[ch]} "$ROOT"/user/arch/*/inprocess.c) \
		<(calls 'SYS_\w+' "$library/preload/filter.c"))"
check_equal "the library asks for no other, and for no symbol version" "" \
	"$(readelf --dynamic "$ROOT/user/build/preload.so" | grep -E 'NEEDED|VERNEED')"
check_equal "it imports nothing that old glibc lacks or that a program may replace" \
	"__errno_location __libc_single_threaded _r_debug dl_iterate_phdr environ getauxval" \
	"$(nm -Du -j "$ROOT/user/build/preload.so" | LC_ALL=C sort | xargs)"
finish
