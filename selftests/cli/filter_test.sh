#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pmu-user filter, against select values worked out from the vendors' bit layouts.
set -euo pipefail
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

# field KEY ARGUMENT...
field()
{
	pmu-user filter --json "${@:2}" | python3 -c '
import json, sys
value = json.load(sys.stdin)[sys.argv[1]]
print(" ".join(value) if isinstance(value, list) else value)' "$1"
}

while read -r model filter select software_only; do
	check_equal "$model $filter: select" "$select" "$(field select -m "$model" "$filter")"
	check_equal "$model $filter: left to software" "$software_only" \
		"$(field software_only --model "$model" "$filter")"
done <<'END'
exact cond,u 0x1f9
nehalem cond,u 0x1f9
nehalem any_call,u 0x25 sysret iret jmp abort ind_jmp
nehalem ind_call,u 0x1ad ind_jmp
sandybridge any_ret,u 0xdd syscall int irq abort
haswell stack,u 0x3c5
skylake any,no_tx,u 0x1 in_tx
arch cond,u 0x10004
amd call,k 0x1f6
END

check_equal "cond keeps the JCC class" "user jcc" "$(field classes cond,u)"
check_equal "no level means both" "user kernel jcc" "$(field classes cond)"
check_equal "case does not matter" 0x1ad "$(field select --model=Nehalem IND_CALL,U)"
check_equal "the module serves cond,u" True "$(field ext_lbr cond,u)"
check_equal "but not kernel branches alone" False "$(field ext_lbr cond,k)"
check_equal "unless it has kernel windows" True "$(field with_kernel_windows cond,k)"
check_match "which the text says" 'only with .* kernel_windows' "$(pmu-user filter cond,k)"

check "plain text" pmu-user filter --model arch cond,u
check_match "it gives the value" '0x10004 in MSR_ARCH_LBR_CTL, where a set bit records' "$output"
check_match "and each bit" 'bit 16 jcc += 1 on' "$output"

while IFS='|' read -r arguments message; do
	# shellcheck disable=SC2086
	check_status "refused: ${arguments:-no filter}" 2 pmu-user filter $arguments
	check_match "it names the cause" "$message" "$output"
done <<'END'
--model nehalem stack,u|nehalem model cannot serve 'stack' \(EOPNOTSUPP\)
--model amd any,no_flags|amd model cannot serve 'no_flags'
--model haswell stack,cond|EINVAL
--model pentium cond|no model is called 'pentium'
conditional|conditional
cond u|one filter
|give a filter
END
finish
