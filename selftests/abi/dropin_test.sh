#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What stock perf does with each value of dropin, and loading and unloading.
# shellcheck disable=SC2317  # check() calls the functions
set -euo pipefail
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

DEVICES=/sys/bus/event_source/devices
trap reload-module EXIT
# By the value of dropin.
NAMES=("ext_lbr ext_ibs ext_pt"{,\ ibs_op\ intel_pt{,\ cpu}})
[[ -z $GUEST_ARCH ]] || NAMES=("ext_lbr ext_ibs"{,,})

record()
{
	perf record -qNB --no-bpf-event "$@" -- gzip -c /bin/sh >/dev/null
}

has_branch_stacks()
{
	record "$@" && perf script -F brstack >stacks && grep -q 0x stacks
}

names()
{
	for name in ext_lbr ext_ibs ext_pt ibs_op intel_pt cpu; do
		[[ ! -e $DEVICES/$name ]] || echo "$name"
	done | xargs
}

check_equal "dropin=1: names" "${NAMES[1]}" "$(names)"
check "dropin=1: perf record -b" has_branch_stacks -b
check "dropin=1: the probe of build scripts, without root" as-user \
	perf record --branch-filter any,u --event cycles:u --output /dev/null -NB --no-bpf-event \
	-- sleep 0.1
check "the manual's group reads a count beside each stack" has_branch_stacks -i \
	-e '{page-faults/period=1000000000/u,ext_lbr/branch_type=any/uS}'
check_match "and perf shows that count" '[1-9][0-9]* page-faults' "$(perf script -F period,event)"
check "dropin=1: plain perf record" record
check_match "which still falls back to cpu-clock" '^(cpu|task)-clock' "$(perf evlist)"
check "dropin=1: perf stat" perf stat -x, -e cycles,ext_lbr//,ext_lbr/skylake/ true
check_match "cycles are still not supported" '^<not supported>,,cycles' "$output"
check_match "ext_lbr counts" '^[1-9][0-9]*,,ext_lbr//' "$output"
if [[ -z $GUEST_ARCH ]]; then
	check_match "and so does a named model" '^[1-9][0-9]*,,ext_lbr/skylake/' "$output"
	check_equal "perf mem is told that ibs_op takes ldlat" 1 "$(<$DEVICES/ibs_op/caps/ldlat)"
else
	check_match "an x86 model is refused" '^<not supported>,,ext_lbr/skylake/' "$output"
	check_status "by pmu-user too" 2 pmu-user record -b -e ext_lbr/skylake/u true
	check_match "which names it" 'skylake model is of an x86 CPU' "$output"
fi
check_status "--call-graph lbr is refused" 255 record --call-graph lbr
check_match "in perf's words for an absent feature" "doesn't support" "$output"
check_status "depth=128 is refused" 255 record -b -e ext_lbr/depth=128/u
check_match "as out of range" 'out of range' "$output"

mkfifo opened
perf stat -e ext_lbr// -o /dev/null -- sh -c 'echo >opened; read -r _ <opened' &
read -r _ <opened
check_status "rmmod is refused while an event is open" 1 rmmod pmu_ext
echo >opened
wait $!

check "dropin=0 loads" reload-module dropin=0
check_equal "dropin=0: names" "${NAMES[0]}" "$(names)"
check_status "dropin=0: perf record -b fails as it does without the module" 255 record -b
check "dropin=0: ext_lbr by name" has_branch_stacks -e ext_lbr//u -b

check "dropin=2 loads" reload-module dropin=2
check_equal "dropin=2: names" "${NAMES[2]}" "$(names)"
check "dropin=2: perf record -j cond,u" has_branch_stacks -j cond,u

check_status "dropin=3 is refused" 1 reload-module dropin=3
check_equal "and no name is left" "" "$(names)"
finish
