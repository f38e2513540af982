#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What holds for every recorder: no recording ends quietly with nothing in it, a stalled
# reader does not stall the program, and two builds under one name are told apart.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

workloads=$BUILD/workloads
spin=(awk 'BEGIN { for (i = 0; i < 3e6; i++); }')

build_id()
{
	readelf --notes "$1" | awk '/Build ID/ { print $3 }'
}

# ids_of NAME: the ids that perf finds for a file, in the table and in the mappings.
ids_of()
{
	{ perf buildid-list; perf script --show-mmap-events -F ip | grep MMAP2; } |
		grep -F "/$1" | grep -oE '[0-9a-f]{40}' | sort -u
}

# Reads nothing until the command has ended, or for a minute.
read_late()
{
	for _ in {1..1200}; do
		[[ -e ended ]] && touch in-time && break
		sleep 0.05
	done
	cat >perf.data
}

# judge_sleeper TITLE COMMAND...
judge_sleeper()
{
	output=$("${@:2}" -c 1000000000000 -- sleep 0.1 2>&1)
	if [[ $output == *ptrace_scope* ]]; then
		skip "$1: a process that sleeps" "this user may not attach"
	else
		check_match "$1: a process that sleeps" 'no samples: the process ran for only' "$output"
	fi
}

# judge TITLE OPTION...
judge()
{
	local record=(pmu-user record --quiet "${@:2}") sleeper

	check_match "$1: a command too brief for a sample" \
		'warning: no samples: the command ran for only [0-9.]+ ms' \
		"$("${record[@]}" -c 1000000000000 -- true 2>&1)"
	check_match "$1: a delay that outlasts the command" 'no samples: .* -D' \
		"$("${record[@]}" -D 100000 -- "${spin[@]}" 2>&1)"
	check_equal "$1: an ordinary recording has none of these warnings" "" \
		"$("${record[@]}" -- "${spin[@]}" 2>&1 | grep -E 'no samples|empty|outlived')"

	# shellcheck disable=SC2016
	"${record[@]}" -- sh -c 'mkfifo up; (echo >up; exec sleep 60) & read -r _ <up; echo $! >pid' \
		2>warnings
	sleeper=$(<pid)
	check_match "$1: a daemon is named" "\[$sleeper\]: outlived the command" "$(<warnings)"
	[[ $1 == inprocess ]] || judge_sleeper "$1" "${record[@]}" -p "$sleeper"
	kill "$sleeper"
	rm up

	# shellcheck disable=SC2016
	"${record[@]}" -F 4000 -g -I -o - -- sh -c '"$@"; "$@"; touch ended' sh "${spin[@]}" | read_late
	check "$1: the command ends while the reader stalls" rm ended in-time
	check "$1: and more than a pipe holds arrives whole" \
		test "$(perf script -G -F ip -i - <perf.data | wc -l)" -gt 0 \
		-a "$(stat -c %s perf.data)" -gt 65536

	cp "$workloads/lifecycle_first.so" library.so
	"${record[@]}" -I -- "$workloads/hard_to_follow" reload ./library.so \
		"sleep 0.3; cp $workloads/lifecycle_second.so library.so"
	check_equal "$1: a library that is written over and loaded again has both build ids" \
		"$(for n in first second; do build_id "$workloads/lifecycle_$n.so"; done | sort)" \
		"$(ids_of library.so)"
	check "$1: and no sample is blamed" pmu-user validate perf.data
}

judge ptrace --recorder=ptrace -b
judge inprocess --recorder=inprocess -b
if pmu-user record --quiet -e cpu-clock:u -- true 2>/dev/null; then
	judge "the kernel's events" -e cpu-clock:u
else
	skip "the kernel's events" "perf_event_open() is not allowed here"
fi

# A library's constructor runs before the in-process recorder starts, and long enough to tell.
cc -shared -fPIC -x c -o slow.so - <<'END'
#include <time.h>
static __attribute__((constructor)) void start(void)
{
	while (clock() < 2 * CLOCKS_PER_SEC)
		for (volatile int i = 0; i < 1000000; i++);
}
END
# shellcheck disable=SC2016
check_match "a thin recording says so" 'only [0-9]+ samples for [0-9]+ periods' \
	"$(pmu-user record --quiet --recorder=inprocess -b -- \
		sh -c 'LD_PRELOAD=./slow.so /bin/true; "$0" 120' "$workloads/spin_for" 2>&1)"
finish
