#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What recording without the module costs, at each tool's defaults, and how good a profile that
# buys. BENCH_SCALE lengthens every run, and BENCH_PAIRS sets how many are made.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
PATH=$ROOT/user:$(llvm-config-19 --bindir):$PATH
scale=${BENCH_SCALE:-4}

make -s -j"$(nproc)" -C "$ROOT/user" >/dev/null
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
"$ROOT/selftests/workloads/real-program" --prepare .
"$ROOT/selftests/workloads/lua/build" crowd "$ROOT/selftests/workloads/lua/crowd.c" -pthread \
	-Wl,--wrap=main
"$ROOT/selftests/tools/exact-profile" exact.fdata crowd/lua-bench bench.lua "$scale" 2 1 0
llvm-bolt crowd/lua-bench -o instrumented --instrument \
	--instrumentation-file="$work/instrumented.fdata" >bolt.log 2>&1 || { cat bolt.log >&2; exit 1; }
python3 "$ROOT/selftests/bench/no_module.py" "$scale" "${BENCH_PAIRS:-3}"
