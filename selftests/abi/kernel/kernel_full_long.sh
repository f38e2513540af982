#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How many windows in the real kernel are full. Counted instructions make ticks fall evenly.
# x86 only: no other architecture has windows in the kernel
# guest: --icount --param kernel_windows=1
# timeout: 900
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

WINDOWS=500

# Prints the full windows so far, and all that met no privileged instruction or device.
totals()
{
	pmu-user status --json | jq -r '.module.counters.ext_lbr |
		"\(.stops.enough) \(.windows - .stops.privileged - .stops.device)"'
}

shares=0
for load in file network fork pipe; do
	read -r full_before all_before < <(totals)
	full=0 all=0
	while ((all < WINDOWS)) && perf record -q -N -B --no-bpf-event -o perf.data -F 3000 \
		-e cycles:k -b -- "$BUILD/workloads/kernel_load" 400 $load; do
		read -r full all < <(totals)
		((full -= full_before, all -= all_before))
	done
	# The network's share lies close to 90%, since TCP reads the clock so often.
	check "$load: $full of $all windows are full" test $((full * 100)) -gt $((all * 85))
	((shares += 100 * full / (all + !all)))
done
check "that is $((shares / 4))% for the four alike" test $shares -ge $((4 * 90))
finish
