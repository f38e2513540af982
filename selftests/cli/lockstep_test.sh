#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The engine agrees with this CPU after every instruction, all through nine real programs.
# LOCKSTEP_SCALE makes the runs longer (10 compares over ten million instructions), and
# LOCKSTEP_SEED picks other moments.
# timeout: 900
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

program=$ROOT/selftests/workloads/real-program
scale=${LOCKSTEP_SCALE:-1}
seed=${LOCKSTEP_SEED:-1}
total=0

# lockstep TITLE ARGUMENT...: the last line of the report starts with the count.
lockstep()
{
	local title=$1 status=0 report

	shift
	"$BUILD/tools/lockstep" --seed $((seed++)) "$@" >/dev/null 2>report || status=$?
	report=$(<report)
	if ((status)); then
		fail "$title" "status $status: $report"
		return
	fi
	diag "$report"
	pass "$title"
	total=$((total + ${report%% *}))
}

# with_strings FORM COMMAND...: has glibc pick that form of its string functions.
with_strings()
{
	local off=-AVX512F,-AVX512VL,-AVX512BW

	case $1 in
	sse2)	off+=,-AVX2,-AVX,-SSE4_2,-SSSE3,-AVX_Fast_Unaligned_Load,-FMA ;;
	evex)	off= ;;
	esac
	GLIBC_TUNABLES=glibc.cpu.hwcaps=$off "${@:2}"
}

"$program" --prepare . || exit
forms=(sse2)
for needs in avx2:avx2 evex:avx512vl; do
	if ! grep -qw "${needs#*:}" /proc/cpuinfo; then
		skip "${needs%:*} string functions" "this CPU has no ${needs#*:}"
	else
		forms+=("${needs%:*}")
	fi
done

for form in "${forms[@]}"; do
	for name in $("$program" --list); do
		with_strings "$form" lockstep "$name, $form" --burst 900 \
			--period $((2500 * ${#forms[@]})) "$program" . "$name" "$scale"
	done
	with_strings "$form" lockstep "libc alone, $form" --burst 300 --period 1000 \
		"$BUILD/workloads/libc_calls" "$scale"
done
check "$total instructions in all were compared" test $total -ge 10000

for fault in gpr flag vector store branch; do
	check_status "a planted wrong $fault is found" 1 \
		"$BUILD/tools/lockstep" --fault $fault --period 1000 ./lua-bench bench.lua 10
done
check_status "a run without a tick is no pass" 4 "$BUILD/tools/lockstep" --period 1000000 true
finish
