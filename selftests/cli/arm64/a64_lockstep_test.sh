#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Windows of the A64 engine in Debian's arm64 programs, against what QEMU then does. In each
# program, A64_INSNS instructions are compared, and the ends of A64_WINDOWS windows counted.
# needs: arm64/judges
# shellcheck disable=SC2016  # the dollars are perl's
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

insns=${A64_INSNS:-30000} windows=${A64_WINDOWS:-40}
guest=$("$ROOT/selftests/setup/arm64-root") || exit
cpu=max,pauth-impdef=on,sve-default-vector-length=32

# follow COMMAND...: leaves the counts in the array "got". The library ends the command.
follow()
{
	local name count

	cat "$ROOT"/Documentation/*/*.rst >text
	while cat text; do :; done 2>/dev/null | timeout 250 qemu-aarch64 -L "$guest" -cpu $cpu \
		-E "LD_PRELOAD=$BUILD/arm64/lockstep.so" -E "LOCKSTEP_INSNS=$insns" \
		-E "LOCKSTEP_WINDOWS=$windows" "$@" >/dev/null 2>counts
	got=()
	while read -r name count; do
		[[ ! $count =~ ^[0-9]+$ ]] || got[$name]=$count
	done <counts
}

judge()
{
	local title=$1 all=0 name

	follow "${@:2}"
	diag <counts
	check_equal "$title: no difference in ${got[compared]-no} instructions" 0 "${got[mismatches]-}"
	for name in "${!got[@]}"; do
		[[ $name == @(compared|mismatches|syscall) ]] || ((all += got[$name]))
	done
	# Few windows cannot tell 95% from 90%.
	check "$title: ${got[enough]-0} of $all windows are full" \
		test $((got[enough] * 100)) -ge $((all * (windows < 500 ? 60 : 95)))
}

declare -A got
judge lua "$guest/usr/bin/lua5.4" "$ROOT/selftests/workloads/lua/bench.lua" 100000
judge gzip "$guest/bin/gzip" -c
judge xz "$guest/usr/bin/xz" -c -T1
judge sort "$guest/usr/bin/sort" --parallel=1 -S 1M -T .
judge perl "$guest/usr/bin/perl" -ne '$count{ucfirst $1} += sqrt length while /([a-z]+)/g;
	$text = sprintf("%s %.2f", join(" ", sort split), $. / 7)'
judge python3 "$guest/usr/bin/python3.11" -S -c '
import re, sys
counts = {}
for number, line in enumerate(sys.stdin):
    for word in sorted(re.sub("[aeiou]$", "", word).title() for word in line.split()):
        counts[word] = counts.get(word, 0) + len(f"{number ** 0.5:.2f}")'
judge "signed returns" "$BUILD/arm64/hardened"
LOCKSTEP_ADDRESS_BITS=47 judge "the B key, and addresses of 47 bits" "$BUILD/arm64/hardened_b"
judge "strings, with SVE" "$BUILD/arm64/strings"
cpu=a64fx judge "strings, with vectors of 512 bits" "$BUILD/arm64/strings"
cpu=neoverse-n1 judge "strings, with NEON alone" "$BUILD/arm64/strings"

insns=1000 windows=1 LOCKSTEP_PLANT=1 follow "$BUILD/arm64/hardened"
check "a planted wrong register is found" test "${got[mismatches]-0}" -gt 0
finish
