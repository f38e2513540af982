#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stock perf with intel_pt, and pmu-user record, on an Intel CPU whose TSC the kernel distrusts.
# guest: --vendor intel --append tsc=unstable
# x86 only: arm64 has no ext_pt
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"
# shellcheck source=selftests/abi/pt/pt_helpers.sh
. "$ROOT/selftests/abi/pt/pt_helpers.sh"

record=(perf record -N -B --no-bpf-event)

output=$("${record[@]}" -o none.data -e intel_pt/cyc,cyc_thresh=15/u uname 2>&1)
check_match "perf itself rejects cyc_thresh=15" \
	"^Invalid cyc_thresh for intel_pt. Valid values are: 0-12$" "$output"

check "perf records uname" "${record[@]}" -o uname.data -e intel_pt/cyc,cyc_thresh=2/u uname

check "perf records one thread" "${record[@]}" --per-thread -o thread.data \
	-e intel_pt/cyc,cyc_thresh=2/u "$BUILD/workloads/spin_for" 100
check_decodes "perf --per-thread" thread.data 5000
check "its trace has CYC packets" test "$(count "$summary" CYC)" -gt 0

check "perf records threads without times" "${record[@]}" -o untimed.data -e intel_pt/burst=24/u \
	"$BUILD/workloads/take_turns"
check_threads "by AUX records" untimed.data
check_equal "that check notices threads that are mixed up" "ping ping,ping pong" \
	"$(pmu-user trace untimed.data | sed 's/^ *pong /ping /' | who_ran_what)"
check "perf decodes that trace" perf script -i untimed.data --itrace=b -F comm,ip,sym,symoff
check_equal "but gives both threads' code to one" 1 \
	"$(awk '/ ping\+/ { ping[$1] } / pong\+/ { pong[$1] }
		END { for (name in ping) both += name in pong; print (both > 0) }' <<<"$output")"

check_own_recording own
finish
