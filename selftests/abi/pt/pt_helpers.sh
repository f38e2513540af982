# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of ext_pt's recordings share. Source it after tap.sh.

# count SUMMARY NAME: one figure from pmu-user trace --summary.
count()
{
	sed -n "s/^ *$2  *\([0-9]*\)$/\1/p" <<<"$1"
}

# check_decodes NAME FILE LEAST: libipt and perf decode the same instructions, with no error.
# The summary is left in $summary.
check_decodes()
{
	local step=1000 status=0 ours theirs

	summary=$(pmu-user trace --summary "$2" 2>&1) || status=$?
	ours=$(count "$summary" instructions)
	if ((status == 0 && ours >= $3)); then
		pass "$1: libipt decodes at least $3 instructions with no error"
	else
		fail "$1: libipt decodes at least $3 instructions with no error" "$summary"
	fi
	theirs=$(perf script -i "$2" --itrace=i${step}ie -F period 2>&1)
	check_equal "$1: perf meets no error" "" "$(grep -v '^ *[0-9]* *$' <<<"$theirs")"
	# perf samples each ring by itself, so each leaves less than a step over.
	theirs=$(awk '{ sum += $1 } END { print sum + 0 }' <<<"$theirs")
	check "$1: perf counts as many" \
		test "$theirs" -le "$ours" -a $((ours - theirs)) -le $((step * $(nproc)))
	diag "$1: $ours instructions"
}

# who_ran_what: from lines with a thread's name and a symbol, the pairs among ping and pong.
who_ran_what()
{
	awk '$1 ~ /^p[io]ng$/ && match($0, / p[io]ng\+/) { print $1 substr($0, RSTART, 5) }' |
		sort -u | paste -sd,
}

# check_threads NAME FILE: a recording of take_turns gives each thread its own code.
check_threads()
{
	check_equal "$1: pmu-user tells the threads apart" "ping ping,pong pong" \
		"$(pmu-user trace "$2" | who_ran_what)"
}

# check_own_recording CLOCK: pmu-user record gets threads and times right on that clock.
check_own_recording()
{
	local clock=kernel theirs

	check "threads are recorded" pmu-user record -o turns.data \
		-e ext_pt/cyc,cyc_thresh=2,burst=24/u -- "$BUILD/workloads/take_turns"
	pmu-user dump turns.data | grep -q use_clockid && clock=own
	check_equal "the TSC conversion is the $1 one" "$1" "$clock"
	check_threads "$1 clock" turns.data
	theirs=$(perf script -i turns.data --itrace=b --ns -F comm,time,ip,sym,symoff)
	check_equal "$1 clock: perf tells the threads apart" "ping ping,pong pong" \
		"$(who_ran_what <<<"$theirs")"
	check "$1 clock: perf's times never run backwards" \
		sort -c -s -n -k2,2 <(grep '^ *p[io]ng ' <<<"$theirs")
}
