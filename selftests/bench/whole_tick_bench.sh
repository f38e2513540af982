#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# All that a sample costs the module's host, in instructions, counted in a guest.
# BENCH_ARCHS, BENCH_PROGRAMS and BENCH_EVENTS choose fewer;
# BENCH_FUNCTIONS=N lists the costliest N.
# Documentation/reference/performance.rst has the method.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
here=$ROOT/selftests/bench/tick

make -s -C "$ROOT/selftests" bench/whole_tick >/dev/null
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
"$ROOT/selftests/workloads/real-program" --prepare "$work"
cd "$work"

for arch in ${BENCH_ARCHS:-x86_64 arm64}; do
	kernel=6.12 binutils='' options=()
	events=${BENCH_EVENTS:-cpu-clock ext_lbr balance ext_ibs ext_pt}
	if [[ $arch == arm64 ]]; then
		kernel=arm64-6.12 binutils=aarch64-linux-gnu- options=(--append nokaslr)
		events=${events/ext_pt/}
		# There are no windows in the kernel to count.
		[[ ${BENCH_PROGRAMS-} != *find* ]] || continue
		make -s -C "$ROOT/selftests" ARCH=arm64 bench/marked_run >/dev/null
	fi
	ARCH=$arch "$ROOT/selftests/workloads/lua/build" .
	cp "$("$ROOT/selftests/setup/module" $kernel)/pmu_ext.ko" .
	"$ROOT/selftests/qemu/run" --arch "$arch" --icount --share . --timeout 3000 "${options[@]}" \
		--plugin "$ROOT/selftests/build/bench/tick-plugin.so,output=$work/counts" \
		--env "PROGRAMS=${BENCH_PROGRAMS:-sqlite lua gzip}" --env "EVENTS=$events" \
		-- "$here/guest" >runs
	echo -n "$arch: "
	BINUTILS=$binutils "$here/report.py" pmu_ext.ko "${BENCH_FUNCTIONS:-0}"
done
