#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How close a sampled profile of Lua comes to the exact one, and what each setting costs.
# BENCH_SAMPLES sets the size of a profile. See Documentation/reference/accuracy.rst.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
tools=$ROOT/selftests/tools
samples=${BENCH_SAMPLES:-5000}
freq=1000
PATH=$ROOT/user:$(llvm-config-19 --bindir):$PATH

make -s -j"$(nproc)" -C "$ROOT/selftests" tools/rank-stops >/dev/null
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
"$ROOT/selftests/workloads/lua/build" "$work"
cd "$work"
"$tools/exact-profile" exact.fdata ./lua-bench bench.lua 40

# record NAME EVENT ROUNDS: prints the number of samples.
record()
{
	pmu-user record --no-module --quiet -b -e "$2" -F $freq -o "$1.data" -- \
		./lua-bench bench.lua "$3" >/dev/null
	perf script -i "$1.data" -F ip | wc -l
}

# overlap NAME NAME
overlap()
{
	"$tools/fdata-overlap" "$1.fdata" "$2.fdata" | tail -n 1
}

# row NAME TERMS
row()
{
	local count

	count=$(record "$1" "ext_lbr/$2/u" $rounds)
	perf2bolt lua-bench -p "$1.data" -o "$1.fdata" >"$1.log" 2>&1
	printf '%-12s %8d %8d %9s %8s%%\n' "$1" "$count" \
		"$(awk '/LBR entries/ { print int($(NF - 2) / $3 + 0.5) }' <"$1.log")" \
		"$(awk '/traces mismatching/ { print $7 }' <"$1.log")" "$(overlap exact "$1")"
}

rounds=$((samples * 100 / $(record trial ext_lbr//u 100)))
printf '%-12s %8s %8s %9s %9s\n' terms samples entries mismatch overlap
row default ''
row again ''
row skip=32 skip=32
row skip=96 skip=96
row depth=127 depth=127
row balance balance

# What two runs disagree on is noise; the rest of the distance to the exact profile is bias.
echo "two default runs overlap each other by $(overlap default again)%"
merge-fdata default.fdata again.fdata >both.fdata 2>/dev/null
echo "joined, they overlap the exact profile by $(overlap exact both)%"
for skip in 0 32 96; do
	echo "skip $skip: $("$ROOT/selftests/build/tools/rank-stops" --skip $skip \
		./lua-bench bench.lua 100 2>&1 >/dev/null | sed -n '1s/.*means: //p')"
done
echo "overlap/exact $(overlap exact default)% (target 84%), balanced $(overlap exact balance)%"
