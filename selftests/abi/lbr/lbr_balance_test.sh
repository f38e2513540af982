#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The balance term, through stock perf: stacks are true, and short where memory is cold.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

perf=(perf record -q -N -B --no-bpf-event -o perf.data -b -F 300)

# median_depth BYTES: of stacks from a loop that strides through that much memory.
median_depth()
{
	"${perf[@]}" -e ext_lbr/balance/u -- "$BUILD/workloads/stride" "$1" &&
		perf script -i perf.data -F brstack | awk '{ print NF }' | sort -n |
		awk '{ depths[NR] = $1 } END { print depths[int(NR / 2) + 1] }'
}

warm=$(median_depth 64)
check "warm memory: every entry is true" pmu-user validate perf.data
check "its stacks are long: $warm" test "$warm" -gt 64
cold=$(median_depth $((16 << 20)))
check "cold memory: every entry is true" pmu-user validate perf.data
check "its stacks are short: $cold" test "$cold" -gt 2 -a "$cold" -lt 16
check_status "with skip it is refused" 255 "${perf[@]}" -e ext_lbr/balance,skip=4/u -- true
check_match "as senseless" 'Invalid (event|argument)' "$output"
finish
