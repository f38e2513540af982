#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# All that a sample costs the module's host, in instructions, counted in a guest.
# BENCH_PROGRAMS and BENCH_EVENTS choose fewer; BENCH_FUNCTIONS=N lists the costliest N.
# Documentation/reference/performance.rst has the method.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
here=$ROOT/selftests/bench/tick

make -s -C "$ROOT/selftests" bench/whole_tick >/dev/null
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
"$ROOT/selftests/workloads/real-program" --prepare "$work"
cp "$("$ROOT/selftests/setup/module" 6.12)/pmu_ext.ko" "$work"
cd "$work"
"$ROOT/selftests/qemu/run" --icount --share . --timeout 3000 \
	--plugin "$ROOT/selftests/build/bench/tick-plugin.so,output=$work/counts" \
	--env "PROGRAMS=${BENCH_PROGRAMS:-sqlite lua gzip}" \
	--env "EVENTS=${BENCH_EVENTS:-cpu-clock ext_lbr balance ext_ibs ext_pt}" \
	-- "$here/guest" >runs
"$here/report.py" pmu_ext.ko "${BENCH_FUNCTIONS:-0}"
