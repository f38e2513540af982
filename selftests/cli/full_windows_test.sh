#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# At least 98% of windows fill up in real programs, apart from those that meet a system call
# or a page out of reach. FULL_WINDOWS_SCALE makes the runs longer.
# timeout: 600
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

program=$ROOT/selftests/workloads/real-program
rank=$BUILD/tools/rank-stops

# verdict COMMAND...: prints "full", "long strings" or what is wrong, and leaves a report.
# Time in copies and fills too long for any window depends on the machine's memory, so up to
# 5% of those are told apart. What is left out of the share must itself be small.
verdict()
{
	"$rank" --freq 4000 "$@" 2>report >/dev/null || { echo "it failed"; return; }
	awk 'NR == 1 { all = $1 }
	     $3 == "pages_full" && $4 == "rep" { long += $2 }
	     END { counted = $(NF - 2) + 0
		   if (counted < 20 || counted < 0.8 * all) print "too few windows count"
		   else if ($NF + 0 >= 98) print "full"
		   else if (long <= counted / 20 && $NF + 100 * long / counted >= 98)
			print "long strings"
		   else print "short" }' report
}

"$program" --prepare . || exit
mapfile -t names < <("$program" --list)
check_equal "there are nine programs" 9 ${#names[@]}
for name in "${names[@]}"; do
	result=$(verdict "$program" . "$name" "${FULL_WINDOWS_SCALE:-1}")
	case $result in
	full)		pass "$name" ;;
	"long strings")	skip "$name" "long rep movs and stos: $(tail -n 1 report)" ;;
	*)		fail "$name" "$result: $(<report)" ;;
	esac
	diag "$(head -n 1 report); $(tail -n 1 report)"
done

# loop STATEMENT [STATUS]: the verdict on a program that repeats it for a fifth of a second.
loop()
{
	cc -O1 -minline-all-stringops -mstringop-strategy=rep_byte -x c -o loop - <<-EOF || exit
		#include <string.h>
		#include <time.h>
		char a[1 << 22], b[1 << 22];
		volatile int small = 100, large = sizeof(a);
		int main(void)
		{
			memset(a, 2, large);
			while (clock() < CLOCKS_PER_SEC / 5)
				for (volatile int i = 0; i < 100000; i++) { $1; }
			return ${2:-0};
		}
	EOF
	verdict ./loop
}

# Without this, an engine that ran no string operation at all would earn the skip above.
check_match "short strings are sampled" '^(full|short)$' \
	"$(loop 'memset(a, 1, small); memcpy(b, a, small)')"
check_match "and end no window" 'full (100|[89][0-9])\.[0-9]*%$' "$(tail -n 1 report)"
check_equal "nor do strings of 128 KiB" full \
	"$(loop 'memset(a, 1, large / 32); memcpy(b, a + large / 2, large / 32); i += 9999;
		 for (volatile int j = 0; j < 40; j++)')"
check_equal "a loop of longer strings falls short" short "$(loop 'memset(a, 1, large); i += 999')"
check_match "by them" 'pages_full +rep stos' "$(<report)"
check_equal "so does a loop that no window passes" short "$(loop '__builtin_ia32_rdtsc()')"
check_match "its instruction is named" 'unknowable +rdtsc +\(loop\+0x' "$(<report)"
check_equal "windows that all meet a system call are no pass" "too few windows count" \
	"$(loop 'i += 99; for (volatile int j = 0; j < 9; j++); clock()')"
check_equal "nor is a program that fails" "it failed" "$(loop '' 1)"
finish
