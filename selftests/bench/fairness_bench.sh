#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The share of the samples that work in short bursts gets, as a percentage of its share of
# the CPU time, beside a thread that never sleeps. The target is 80 to 120. It is the median
# of three runs, and a star means that most of them warned of a skew.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
uneven=$ROOT/selftests/build/workloads/uneven
recorders=("-e cpu-clock:u" "--recorder=inprocess -b" "--recorder=ptrace -b")

make -s -j"$(nproc)" -C "$ROOT/user" >/dev/null
make -s -C "$ROOT/selftests" workloads/uneven >/dev/null
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# share OPTIONS ARGUMENT...: the percentage, and whether there was a warning.
share()
{
	local times

	# shellcheck disable=SC2086  # several options
	times=$("$ROOT/user/pmu-user" record --quiet $1 -- "$uneven" beside "${@:2}" 2>warnings) ||
		{ echo "- 0"; return; }
	perf script -F ip,sym | awk -v times="$times" -v warned="$(grep -c 'their samples' warnings)" '
		$2 == "steady" || $2 == "cut_up" { all++; part += $2 == "cut_up" }
		END { split(times, ms); print int(100 * part / all * (ms[1] + ms[2]) / ms[2]), warned }'
}

# row TITLE ARGUMENT...
row()
{
	printf '%-42s' "$1"
	for options in "${recorders[@]}"; do
		for _ in {1..3}; do share "$options" "${@:2}"; done | sort -n |
			awk '{ warned += $2 } NR == 2 { median = $1 }
			     END { printf "%24s%s", median, (warned > 1 ? "*" : " ") }'
	done
	echo
}

printf '%-42s' ""
printf '%24s ' "${recorders[@]}"
echo
row "1 ms bursts, beside 512 idle threads" pool 1 1000 512 200
row "64 threads with 0.1 ms bursts" pool 64 100 0 300
row "8 threads with 0.02 ms bursts" pool 8 20 0 100
row "Threads that live for 0.5 ms" brief 2 500 0 200
row "Threads that live for 0.1 ms" brief 1 100 0 100
