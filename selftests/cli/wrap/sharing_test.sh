#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf mem record and perf c2c record behind pmu-user wrap, judged by perf's own reports.
# abi/user/sharing_long.sh runs this in a guest, where the module serves too.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

(($(nproc) > 1)) || skip_all "it takes two CPUs"

# counts RECORDER [LAYOUT]: records it, and leaves the first field's address in $field.
counts()
{
	check "$1: perf c2c record${2:+, $2}" pmu-user wrap --recorder="$1" -- \
		perf c2c record -u -- "$BUILD/workloads/counters" "${@:2}"
	field=$(grep 'requests at' <<<"$output" | grep -om1 '0x[0-9a-f]*' | sed 1q)
}

for recorder in ${GUEST_KERNEL:+auto} inprocess ptrace; do
	counts "$recorder"
	source=${recorder/auto/the pmu_ext module}
	check_match "$recorder: it says what took the place of what" \
		"in place of cpu/mem-loads/.*(from $source|by $source)" "${output//$'\n'/ }"
	check "$recorder: every sample is true" pmu-user validate perf.data
	check "$recorder: perf c2c report" perf c2c report --stdio
	check_match "$recorder: the shared line ranks first" "^ +0 +$field " "$output"
	check_match "$recorder: with both fields" '% +0x0 .*% +0x8 ' "${output//$'\n'/ }"
done

counts inprocess padded
perf script -F addr,data_src | grep "^ *${field#0x} " >accesses
check "a line to itself is sampled" test -s accesses
check_equal "and never as another CPU's" 0 "$(grep -ci hitm accesses)"

for kind in load store; do
	check "perf mem record -t $kind" pmu-user wrap --recorder=inprocess -- \
		perf mem record -t $kind -- "$BUILD/workloads/spin_for" 200
	check_equal "has only that kind" "OP ${kind^^}" \
		"$(perf script -F data_src | grep -oE 'OP [A-Z/]+' | sort -u)"
done
check_match "perf mem report reads it" ' spin ' "$(perf mem report --stdio 2>&1)"
finish
