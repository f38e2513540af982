#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Both recorders with what arm64 alone has, and every case of the workloads that notice a
# careless recorder: signals and system calls are another matter there.
# kernels: arm64-6.12-16k
# arm64 only: it is about that instruction set
# arm64 guest: --machine mte=on --cpus 1
# timeout: 1200
# shellcheck disable=SC2016  # commands for other shells
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

PATH=$BUILD/workloads:$BUILD/workloads/arm64:$PATH

# follows RECORDER CASE LEAST OPTION...: that many of 100 stacks reach right(), and none wrong().
follows()
{
	local all reached

	check "$1: $2" pmu-user record --recorder="$1" -F 200 -j any_call,u "${@:4}" -- extensions "$2"
	check "$1: $2: every sample is true" pmu-user validate perf.data
	perf script -G -F ip,sym,brstacksym >stacks
	all=$(wc -l <stacks) reached=$(grep -c '/right+0x0/' stacks)
	check "$1: $2: $reached of $all windows follow it" \
		test "$reached" -ge 5 -a $((100 * reached)) -ge $(($3 * all))
	check_equal "$1: $2: and none goes astray" 0 "$(grep -c /wrong+ stacks)"
}

for recorder in inprocess ptrace; do
	follows $recorder live-sve 60
	follows $recorder tagged-memory 60
	follows $recorder signed-calls 60 -g -I
	check_match "$recorder: call chains lose their signatures" ' outer signed_calls main ' \
		"$(perf script -F ip,sym | awk '{ printf "%s", NF ? " " $2 : " \n" }' | sort -u)"
	check_match "$recorder: perf has arm64's registers" ' x29:0x.* lr:0x.* sp:0x.* pc:0x' \
		"$(perf script -G -F iregs)"
	check "$recorder: -b -d -I" pmu-user record --recorder=$recorder -F 200 -b -d -Ix0,sp,PC -- \
		libc_calls 1
	check "$recorder: every sample is true" pmu-user validate perf.data
	check_status "$recorder: an x86 model is refused" 2 \
		pmu-user record --recorder=$recorder -b -e ext_lbr/model=skylake/u -- true
	check_match "$recorder: by name" 'skylake model is of an x86 CPU' "$output"
done
check_match "the header names the machine" '^# arch : aarch64$' "$(perf report --header-only)"
follows inprocess idle-sve 40 -F 1000 --no-inherit
check_status "x86's registers are refused" 2 pmu-user record -b -Iax -- true
check_match "with arm64's names" 'use x0-x29, lr, sp or pc' "$output"

traced=(pmu-user record --recorder=ptrace --quiet -b -F 500)
for case in $(undisturbed); do
	check "ptrace: undisturbed: $case" "${traced[@]}" -- undisturbed "$case"
done
for case in $(own_state); do
	check "inprocess: own state: $case" pmu-user record --recorder=inprocess --quiet -b -g -- \
		own_state "$case"
done

check "ptrace: the waits of a 32-bit program are not broken" "${traced[@]}" -- \
	sh -c '(for i in 1 2 3 4 5 6 7 8; do sleep 0.1; kill -WINCH $$; done) 2>/dev/null & exec arm32'
check_match "and it is said to have no branches" 'arm32\[[0-9]+\]: 32-bit code' "$output"
check_match "inprocess: it is named" 'arm32\[[0-9]+\]: not recorded: a 32-bit' \
	"$(pmu-user record --recorder=inprocess -b -- sh -c 'arm32; true' 2>&1)"

# The recorder leaves while the child goes on, as it does at the end of -p.
"${traced[@]}" -- sh -c '(undisturbed short-waits; echo $? >left) & sleep 1' 2>/dev/null
until [[ -s left ]]; do sleep 0.5; done
check_equal "ptrace: a process that is let go notices nothing" 0 "$(<left)"
finish
