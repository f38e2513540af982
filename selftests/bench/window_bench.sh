#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a window costs, against a bare tick, single-stepping and instrumentation.
# BENCH_SCALE lengthens every run. See Documentation/reference/performance.rst.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
bench=$ROOT/selftests/build/bench
program=$ROOT/selftests/workloads/real-program
scale=${BENCH_SCALE:-3}

make -s -j"$(nproc)" -C "$ROOT/selftests" bench/window >/dev/null
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
"$program" --prepare "$work"
cd "$work"
# The module has an engine for each CPU, and the preloaded library has one in all.
taskset -cp "$(awk '/^Cpus_allowed_list/ { sub(/.*[-,]/, "", $2); print $2 }' /proc/self/status)" \
	$$ >/dev/null

# windows LIBRARY PROGRAM BRANCHES
windows()
{
	LD_PRELOAD=$bench/$1.so WINDOW_PROGRAM=$2 WINDOW_BRANCHES=$3 WINDOW_OUTPUT=$work/$1.$2.$3 \
		"$program" "$work" "$2" "$scale" >/dev/null
}

# cpu_seconds FILE COMMAND...
cpu_seconds()
{
	local TIMEFORMAT='%U %S'

	{ time "${@:2}" bench.lua $((scale * 10)) >/dev/null 2>&3; } 3>&2 2>>"$1"
}

# Ticks are timed between the programs, so that both see the same machine.
mapfile -t names < <("$program" --list)
for name in "${names[@]}"; do
	"$bench/bare_tick" $((scale * 50)) >>ticks
	windows window "$name" 32
	windows window-safe-ret "$name" 32
done
for branches in 64 128 192 256 320; do
	windows window lua $branches
done
"$bench/stepped_window" $((scale * 30)) ./lua-bench bench.lua 1000000 >stepped

# BOLT looks for its runtime beside the name by which it was called.
"$(realpath "$(command -v llvm-bolt-19)")" lua-bench -o lua-instrumented --instrument \
	--instrumentation-file="$work/bolt.fdata" >bolt.log 2>&1 || { cat bolt.log >&2; exit 1; }
for _ in 1 2 3; do
	cpu_seconds plain ./lua-bench
	cpu_seconds bolt ./lua-instrumented
done
cpu_seconds callgrind valgrind -q --tool=callgrind --collect-jumps=yes \
	--callgrind-out-file=callgrind.out ./lua-bench

"$ROOT/selftests/bench/window/report.py" "${names[@]}"
