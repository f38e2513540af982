#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pmu-user where, as in many VMs, counters exist but branch stacks do not. The stand-in
# cannot be unloaded, so this runs last in its boot.
# guest: --param dropin=2 --vendor intel --env STAND_IN=1
# arm64 guest: --env STAND_IN=1
. "$ROOT/selftests/lib/tap.sh"
. "$ROOT/selftests/lib/perf_lines.sh"

[[ -d /sys/module/stand_in_pmu ]] || insmod "$MODULES/stand_in_pmu.ko"
check_match "status sees counters alone" \
	'"counters":true,"branch_stacks":false,"data_addresses":false,"processor_trace":false' \
	"$(pmu-user status --json)"
check "plain samples" pmu-user record -F 200 "$SPIN" 100
check_match "come from the hardware" 'samples from hardware \(cycles\)' "$output"
check "-b" pmu-user record -b -F 200 true
check_match "goes on to the module" 'branch stacks from the pmu_ext module' "$output"
check "a script's line" pmu-user wrap perf record -j any,u -e branches:u -c 500000 "$SPIN" 100
check_match "is paced by the counter" 'ext_lbr/on_branches/u\) every 500000 branches' "$output"
make_fake_perf
echo 1 >/sys/module/stand_in_pmu/parameters/has_lbr
check_match "with LBR, -b is the real perf's" '^the real perf: record -b -e cycles:u true$' \
	"$(PATH=$PWD/fake:$PATH pmu-user perf record -b -e cycles:u true)"
check_match "LBR serves another vendor's name too" 'in place of ex_ret_brn:u: .* hardware' \
	"$(pmu-user perf record --dry-run -b -e ex_ret_brn:u true 2>&1)"
check_match "and an event that is too precise for it" 'hardware \(branches:u\)' \
	"$(pmu-user perf record --dry-run -b -e branches:upp true 2>&1)"
echo 0 >/sys/module/stand_in_pmu/parameters/has_lbr
check "a trigger" pmu-user record -e ext_lbr/trigger=branches/u -b -c 500000 "$SPIN" 200
check "gives stacks that validate" pmu-user validate perf.data
check_status "a period that is too short" 2 pmu-user record -e ext_lbr/on_branches/u -b -c 9 true
check_match "is out of range" 'out of range' "$output"
for event in ext_lbr//u ext_lbr/on_branches/u; do
	check "stock perf records $event" \
		perf record -qNB --no-bpf-event -o stock.data -e $event -c 1000000 -b -- "$SPIN" 200
	check "and its stacks validate" pmu-user validate stock.data
done
check "the check that the manual gives" pmu-user validate --trigger branches
finish
