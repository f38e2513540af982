#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Triggers on Linux's own driver for Arm's PMU. QEMU counts cycles and instructions, both at one
# a nanosecond, but no branches.
# arm64 only: QEMU emulates no x86 PMU
# arm64 guest: --icount --cpu pmu=on
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

PERIOD=2000003
record=(perf record -q -N -B --no-bpf-event -o perf.data -b -c "$PERIOD")
calls=("$BUILD/workloads/known_calls" 5000000)

for trigger in cycles instructions; do
	check "on_$trigger records" "${record[@]}" -e "ext_lbr/on_$trigger/u" -- "${calls[@]}"
	check "its stacks are true" pmu-user validate perf.data
	perf script -F period >periods
	check "there are $(wc -l <periods) of them" test "$(wc -l <periods)" -gt 20
	check_equal "and their periods are the counter's" "" "$(awk "\$1 % $PERIOD" periods)"
done
check_status "there is no counter of branches" 2 \
	pmu-user record -b -e ext_lbr/on_branches/u -- true
check_match "which is said" 'no hardware counter of branches' "$output"
check_status "cycles is left to that PMU, which has no branch stacks" 255 \
	"${record[@]}" -e cycles:u -- true
check "wrap serves the same line" pmu-user wrap "${record[@]}" -e cycles:u -- "${calls[@]}"
check_match "from the counter" on_cycles "$(perf evlist)"
finish
