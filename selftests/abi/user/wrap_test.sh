#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stand-in for perf with the module loaded. wrap_long.sh has every line.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

SPIN=$BUILD/workloads/spin_for

check "a vendor's event" pmu-user wrap perf record -b -e BR_INST_RETIRED.NEAR_TAKEN:uppp \
	-c 1000003 "$SPIN" 100
check_match "gives way to the module's timer" \
	'in place of BR_INST[^ ]*: .* module \(ext_lbr/[a-z]*/u\) every [0-9]+ ns$' "$output"
check "whose stacks validate" pmu-user validate perf.data

check "perf mem record" pmu-user perf mem record -U -t load --ldlat 1 -F 200 "$SPIN" 20
check_match "keeps its choices" '\(ext_ibs/loads,ldlat=1/u\) at 200 Hz' "$output"

if [[ ${GUEST_ARCH-} == arm64 ]]; then
	check "Arm's event" pmu-user wrap perf record -j any,u -e armv8_pmuv3_0/br_retired/u "$SPIN" 50
	check_match "gives way too" 'in place of armv8_pmuv3_0/br_retired/u: .* module' "$output"
else
	check "intel_pt" pmu-user perf record -e intel_pt//u "$SPIN" 50
	check_match "gives a trace" 'and [1-9][0-9]* bytes of trace' "$output"
fi

check "an option of perf's own" pmu-user perf record -NB --no-bpf-event --timestamp-boundary \
	-b -e instructions:u -F 200 -- "$SPIN" 100
check_match "goes to the real perf with the module's event" 'perf record: Captured' "$output"
check_match "which the file names" '^event .*name=ext_lbr/' "$(pmu-user dump --summary)"

check "a group that is read" pmu-user record -e '{ext_lbr//,page-faults}:uS' -b -z -D 1 -F 200 \
	"$SPIN" 200
check "has stacks that validate" pmu-user validate perf.data
finish
