#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stock perf's -j, -I and -g on arm64, where the workloads sign their return addresses.
# arm64 only: it names arm64's registers
# quick arm64: yes
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

record=(perf record -q -N -B --no-bpf-event -F 300 -o perf.data)

events=()
for filter in any any_call any_ret call ind_call ind_jmp cond; do
	events+=(-e "ext_lbr/branch_type=$filter,name=$filter/u")
done
check "an event for each filter records Lua" "${record[@]}" "${events[@]}" -- \
	lua5.4 -e 'for i = 1, 30000 do string.rep(i, 2):find("9+") end'
check_equal "each has stacks" "any: any_call: any_ret: call: cond: ind_call: ind_jmp:" \
	"$(perf script -F event,brstack | awk 'NF > 8 { print $1 }' | sort -u | xargs)"
check "which are true, and of the kind asked for" pmu-user validate perf.data

check "-b -g -I" "${record[@]}" --all-user -b -g -I -- "$BUILD/workloads/known_calls" 3000000
check "every sample is true" pmu-user validate perf.data
check_match "the registers have arm64's names" 'ABI:2 +x0:0x.* x29:0x.* lr:0x.* sp:0x.* pc:0x' \
	"$(perf script -F iregs | head -n 1)"
perf script --no-inline -F ip,sym | awk -v RS= '/ dispatch\n/ { all++; named += / main\n/ }
	END { print all + 0, named + 0 }' >chains
read -r all named <chains
check "$named of $all chains lead through a signed address to main" \
	test "$all" -gt 10 -a $((named * 10)) -ge $((all * 9))

echo 1 >/sys/module/pmu_ext/parameters/kernel_windows
check_status "the kernel's branches are refused" 2 pmu-user record -e ext_lbr//k -j any,k -- true
check_match "by name" 'kernel_windows.* this architecture' "$output"
echo 0 >/sys/module/pmu_ext/parameters/kernel_windows
finish
