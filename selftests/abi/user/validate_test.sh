#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pmu-user validate with no file, as root and as an ordinary user.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

# results PATTERN: how many of the results in $output match.
results()
{
	grep -Ec "^ok [0-9]+ $1" <<<"$output"
}

# Checks of what the kernel is too old for, and of x86's six models, raw data and trace.
absent=0
[[ $GUEST_KERNEL != 5.10 ]] || absent=1
[[ ${GUEST_ARCH-} != arm64 ]] || absent=8

check "the module passes" pmu-user validate
check_equal "every planned check is made" "$(sed -n 's/^1\.\.//p' <<<"$output")" \
	$(($(results '[^#]*$') + absent))

check "it passes for an ordinary user" as-user pmu-user validate
check_equal "who is spared only the physical addresses" "$((2 + absent)) 2" \
	"$(results '.*# SKIP') $(results '.*# SKIP physical')"

for trigger in cycles instructions branches; do
	check_status "no counter of $trigger: nothing is checked" 4 \
		pmu-user validate --trigger $trigger
	check_match "and it says why" "no hardware counter of $trigger" "$output"
done

budget=/sys/module/pmu_ext/parameters/max_budget
usual=$(<$budget)
echo 64 >$budget
check_status "a module whose windows are too short fails" 1 pmu-user validate
check_match "at a filter that needs a long one" '^not ok [0-9]+ ext_lbr//u -j ind_jmp' "$output"
echo "$usual" >$budget

finish
