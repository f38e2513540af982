#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stock perf, with no flags for our sake, as the judge of memory samples.
# guest: default
# guest: --vendor intel --param dropin=2
# timeout: 600
. "$ROOT/selftests/lib/tap.sh"

counters=$BUILD/workloads/counters
cd "$(mktemp -d)" && chmod 777 . || exit
# Build ids and BPF events are not under test, and take seconds to gather.
quick=(-N -B --no-bpf-event -o perf.data)

# Prints how many samples are loads in a function at an address.
loads_at()
{
	grep -c "^ *${2#0x} .*LOAD.* $1\$" samples
}

# both_counters_are_seen NAME: by the addresses that the program left in $output.
both_counters_are_seen()
{
	local requests errors

	perf script -f --kallsyms /dev/null -F sym,ip,addr,data_src >samples
	read -r requests errors < <(grep 'requests at' <<<"$output" | grep -o '0x[0-9a-f]*' | xargs)
	check "$1 finds both counters" test \
		"$(loads_at count_requests "$requests")" -gt 0 -a \
		"$(loads_at count_errors "$errors")" -gt 0
}

check "perf record -d" perf record "${quick[@]}" -d -- "$counters"
both_counters_are_seen "perf record -d"
check "pmu-user validate agrees" pmu-user validate perf.data

rm perf.data
# On arm64, perf mem record and perf c2c record know only SPE.
if [[ -z $GUEST_ARCH ]]; then
	mem_record=(perf mem record) c2c_record=(perf c2c record)
else
	mem_record=(perf record -d) c2c_record=(perf record -d --sample-cpu)
fi
check "${mem_record[*]} as a user" as-user "${mem_record[@]}" "${quick[@]}" -- "$counters"
both_counters_are_seen "${mem_record[*]}"
check "perf mem report as a user" as-user perf mem report --stdio
check_match "it names the function and the data" 'count_errors .* tight\+0x8 ' "$output"

if grep -q AuthenticAMD /proc/cpuinfo; then
	check "perf record -d with a stack dump" \
		perf record "${quick[@]}" --all-user -F 500 -d --call-graph dwarf -- "$counters"
	check "perf script unwinds it" perf script --no-inline --max-stack 3 -F ip,sym,addr
	check_match "the chain has the caller" ' work$' "$output"

	check "perf record -R" perf record "${quick[@]}" -e ibs_op/loads/u -R -- "$counters"
	check "perf report -D" perf report -D
	check_match "perf's own decoder reads the registers" \
		'LdOp 1 StOp 1 .*DcLockedOp 1 .*DcLinAddrValid 1 .*OpMemWidth +8 bytes' "$output"
else
	# The test of the guide to false sharing does this on AMD.
	check "${c2c_record[*]}" "${c2c_record[@]}" "${quick[@]}" -- "$counters"
	line=$(grep -o 'requests at 0x[0-9a-f]*' <<<"$output")
	check "perf c2c report" perf c2c report --stdio --full-symbols --no-source
	check_match "the shared line ranks first" "^ +0 +${line##* } " "$output"
	check_match "it has the first field" ' 0x0 .* count_requests ' "$output"
	check_match "it has the second field" ' 0x8 .* count_errors ' "$output"
	check_match "it has the stores" '^ +Store Operations +: +[1-9]' "$output"
fi
if grep -q GenuineIntel /proc/cpuinfo; then
	check "perf stat" perf stat -e cycles,cpu/config=0xc0/ true
	check_equal "cpu counts no hardware event" 2 "$(grep -c 'not supported' <<<"$output")"
fi
finish
