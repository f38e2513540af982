#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pmu-user record with ext_pt, on an AMD CPU whose TSC the kernel trusts.
# x86 only: arm64 has no ext_pt
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"
# shellcheck source=selftests/abi/pt/pt_helpers.sh
. "$ROOT/selftests/abi/pt/pt_helpers.sh"

check_status "cyc_thresh=15 is refused" 2 pmu-user record -e ext_pt/cyc,cyc_thresh=15/u -- true
check_equal "in perf's words" "Invalid cyc_thresh for ext_pt. Valid values are: 0-12" "$output"

check_own_recording kernel

# How much is traced depends on the machine's speed, so the work grows until it is enough.
head -c 200000 /usr/bin/bash >input
for rounds in 1 3 9 27; do
	as-user pmu-user record -q -o user.data -e ext_pt/cyc,cyc_thresh=2,burst=8000/u -- sh -c "
		for i in \$(seq $rounds); do gzip -c input; xz -1 -c input; sort input; done" >/dev/null
	(($(count "$(pmu-user trace --summary user.data)" instructions) >= 1000000)) && break
done
cp user.data real.data
check_decodes "real programs, without root" real.data 1000000
check_match "perf report names them" "% +gzip" \
	"$(perf report -i real.data --itrace=i10000i --stdio --sort comm 2>&1)"

check "one thread is recorded" pmu-user record --per-thread -o thread.data -e ext_pt//u -- \
	"$BUILD/workloads/spin_for" 100
check_decodes "per thread" thread.data 5000
check_equal "there are no CYC packets unless asked for" "" "$(count "$summary" CYC)"

check "every CPU is recorded" pmu-user record -a -o all.data -e ext_pt/burst=24/u -- \
	"$BUILD/workloads/take_turns"
check_threads "all CPUs" all.data

# shellcheck disable=SC2016  # the inner shell's parent is the recorder
check "snapshots are recorded" pmu-user record -S -m 16,4 -o snapshot.data -e ext_pt/cyc/u -- \
	sh -c 'gzip -c input >/dev/null; kill -USR2 $PPID; kill -USR2 $PPID; gzip -c input >/dev/null'
check_decodes snapshots snapshot.data 5000
check "snapshots hold only the latest" test "$(count "$summary" bytes)" -le $((3 * 16384 * $(nproc)))
finish
