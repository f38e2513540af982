#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pmu-user status, against sysfs and against what stock perf recorded.
. "$ROOT/selftests/lib/tap.sh"

DEVICES=/sys/bus/event_source/devices

reload-module
pmu-user status --json >idle.json
check_equal "version and parameters" \
	"$(cat /sys/module/pmu_ext/{version,parameters/{dropin,max_budget,max_irq_us}})" \
	"$(jq -r '.module | .version, .dropin, .max_budget, .max_irq_us' idle.json)"
check_equal "the PMUs are those in sysfs" \
	"$(for pmu in "$DEVICES"/*/format/trigger; do
		pmu=${pmu%/format/*}
		echo "${pmu##*/} $(<"$pmu/type")"
	done | sort)" \
	"$(jq -r '.module.pmus[] | "\(.name) \(.type)"' idle.json | sort)"
if [[ ${GUEST_ARCH-} == arm64 ]]; then
	check_match "the CPU is named by its MIDR" 'MIDR 0x[0-9a-f]{16}' "$(jq .hardware.cpu idle.json)"
else
	check_match "ibs_op is an alias" 'ibs_op .*alias of ext_ibs' "$(pmu-user status)"
	check "in JSON too" jq -e \
		'(.module.pmus[] | select(.name == "ibs_op").alias_of) == "ext_ibs"' idle.json
fi
check "the module is not taken for hardware, and nothing is counted yet" jq -e '
	.hardware.data_addresses == false and .module.counters.ext_lbr.ticks == 0' idle.json

# record_afresh OPTION... COMMAND...: busy.json then counts this recording alone.
record_afresh()
{
	reload-module
	perf record -q -N -B --no-bpf-event -o perf.data "$@"
	pmu-user status --json >busy.json
}

# record_and_count DESCRIPTION OPTION...
record_and_count()
{
	record_afresh -F 300 "${@:2}" "$BUILD/workloads/spin_for" 300
	perf script -i perf.data -F ip,brstack >stacks
	check_equal "$1: records and entries are what perf received" \
		"$(wc -l <stacks) $(grep -o ' 0x[0-9a-f]*/' stacks | wc -l)" \
		"$(jq -r '.module.counters.ext_lbr | "\(.records) \(.entries)"' busy.json)"
}

record_and_count "empty stacks" -e ext_lbr/budget=1/u -j ind_call
check "a filter for one kind of branch keeps its empty stacks" jq -e '.module.counters.ext_lbr |
	.windows > 0 and .windows == .records' busy.json
record_and_count "full stacks" -e ext_lbr//u -b
check "every window has one stop, and took time" jq -e '.module.counters.ext_lbr |
	.windows > 0 and (.stops | add) == .windows and .engine_ns > 0' busy.json

check "as text" pmu-user status
for line in '^Calibration' 'mean depth +[0-9]' 'enough +[0-9]' 'throttled ticks' \
	'records +[1-9]' 'in the engine'; do
	check_match "shows '$line'" "$line" "$output"
done

record_afresh -e ext_lbr//u -b -c 10000 \
	sh -c "head -c 20M /dev/urandom >/dev/null; '$BUILD/workloads/spin_for' 50"
check "a tick in the excluded kernel does not count as throttled" jq -e \
	'.module.counters.ext_lbr | .throttled > 0 and .throttled <= .ticks' busy.json

check "as an ordinary user" as-user pmu-user status
check_match "the counters are withheld" 'Counters: only for root' "$output"
check_match "in JSON too" '"counters":null' "$(as-user pmu-user status --json)"
check_match "from another network namespace" 'Module: pmu_ext' "$(unshare -n pmu-user status)"

rmmod pmu_ext
check "without the module" pmu-user status
check_match "it says what to do" 'modprobe pmu_ext' "$output"
check_match "and JSON has none" '"module":null' "$(pmu-user status --json)"
insmod "$MODULE"
finish
