#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# record --no-module as an ordinary user on the guest kernels; no_module_test.sh has the
# rest. Before 6.11 a tracer learns of mappings in another way, which only this test reaches.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

record=(as-user pmu-user record --recorder=ptrace --quiet -b)

check_status "threads, a fork, two libraries and an exec are recorded" 7 "${record[@]}" -F 300 -- \
	"$BUILD/workloads/lifecycle" "$BUILD"/workloads/lifecycle_{first,second}.so
check "every sample is true" pmu-user validate perf.data
check_equal "each library is announced" 2 \
	"$(grep -aoE 'lifecycle_(first|second)\.so' <(pmu-user dump perf.data | grep MMAP2) |
		sort -u | wc -l)"
for case in ignored-signals filtered-writes job-control; do
	check "undisturbed: $case" "${record[@]}" -F 300 -- "$BUILD/workloads/undisturbed" $case
done
check "a program with many mappings is recorded" "${record[@]}" -F 300 -- \
	"$BUILD/workloads/hard_to_follow" mappings 4000 20
check_equal "it is said to be sampled less where there is no query for one mapping" \
	"$(uname -r | awk -F . '{ print ($1 * 100 + $2 < 611) }')" "$(grep -c 'less often' <<<"$output")"
finish
