# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of the in-process recorder share. It includes tap.sh.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

PATH=$BUILD/workloads:$PATH
record=(pmu-user record --recorder=inprocess --quiet -b)

# processes_in FUNCTION: how many have a sample there.
processes_in()
{
	perf script -F pid,ip,sym | awk -v name="$1" '$3 == name { print $1 }' | sort -u | wc -l
}

# finds TITLE FUNCTION [PROCESSES]: it has samples, and all of the recording's are true.
finds()
{
	check_equal "$1: processes with samples in $2()" "${3-1}" "$(processes_in "$2")"
	check "$1: every sample is true" pmu-user validate perf.data
}

# runs_alike TITLE COMMAND...: it succeeds, and prints what it prints unrecorded. A warning differs.
runs_alike()
{
	"${@:2}" >bare.out 2>&1
	check_equal "$1: it runs unrecorded" 0 $?
	"${record[@]}" -- "${@:2}" >recorded.out 2>&1
	check_equal "$1: it runs recorded" 0 $?
	check "$1: it prints the same" diff bare.out recorded.out
}

# share_of_cut_up COMMAND...: records uneven or in_step, and leaves its warnings in a file.
# Prints cut_up()'s share of the samples, in percent of its share of the CPU time.
share_of_cut_up()
{
	local times

	times=$("$@" 2>warnings)
	perf script -F ip,sym | awk -v steady="${times% *}" -v cut_up="${times#* }" '
		$2 == "steady" || $2 == "cut_up" { all++; part += $2 == "cut_up" }
		END { print int(100 * part / all / (cut_up / (cut_up + steady))) }'
}

# is_fair TITLE MARGIN COMMAND...: that is within MARGIN of 100, or too low and warned of.
# Only where perf events are refused may a warning do.
is_fair()
{
	local percent

	percent=$(share_of_cut_up "${@:3}")
	if ((percent < 100)) && grep -q 'between two ticks' warnings &&
		{ [[ $* == *confine* ]] || ! "${record[@]}" -F 1000 -- true 2>/dev/null; }; then
		pass "$1: $percent% of its share, and a warning"
	else
		check "$1: $percent% of its share" test $((percent > 100 ? percent - 100 : 100 - percent)) -le "$2"
	fi
}
