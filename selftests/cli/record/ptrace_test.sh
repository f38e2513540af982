#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The ptrace recorder with programs and surroundings that are hard for it. It records them
# whole, or says what it could not do. no_module_test.sh has the ordinary cases.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

record=(pmu-user record --recorder=ptrace --quiet -b)
cp "$BUILD"/workloads/{hard_to_follow,undisturbed,lifecycle_first.so} "$PMU_USER" .
chmod 777 .

# finds TITLE FUNCTION: it has samples, and all are true.
finds()
{
	check_match "$1: $2() has samples" " $2\$" "$(perf script -F ip,sym)"
	check "$1: every sample is true" pmu-user validate perf.data
}

"${record[@]}" -- ./hard_to_follow leader-exits ./lifecycle_first.so
finds "loaded after the main thread has ended" in_first
prlimit --nofile=128 "${record[@]}" -- ./hard_to_follow crowd 300
finds "more threads than descriptors" in_crowd

"${record[@]}" -d -- ./hard_to_follow leader-exits ./lifecycle_first.so
finds "-b with -d" in_first
check_match "-b with -d: a sample has both" '^ *[0-9a-f]{6,} +0x[0-9a-f]+/0x' \
	"$(perf script -F addr,brstack)"

# shellcheck disable=SC2016
"${record[@]}" -D 1000 -- sh -c 'timeout 0.1 "$0" "$@"; sleep 1; exec ./hard_to_follow crowd 0' \
	awk 'BEGIN { for (;;); }'
finds "-D" in_crowd
check_equal "-D: nothing is sampled before" "" \
	"$(perf script --show-task-events -F time | tr -d : |
		awk 'NR == 1 { start = $1 } !/PERF_RECORD/ && $1 - start < 0.5')"

"$BUILD/workloads/uneven" beside pool 1 1000 0 100000 >/dev/null &
until (($(find /proc/$!/task -mindepth 1 -maxdepth 1 | wc -l) == 3)); do sleep 0.02; done
thread=$(find /proc/$!/task -mindepth 1 -maxdepth 1 -printf '%f\n' | sed -n 2p)
if [[ $("${record[@]}" -t "$thread" -- sleep 0.4 2>&1) == *ptrace_scope* ]]; then
	skip "-t" "this user may not attach"
else
	check_equal "-t samples that thread alone" "$thread" "$(perf script -F tid | sort -u | xargs)"
fi
kill $!

# A shell's count of bytes read includes its children's. The list is about 1 MB long.
# shellcheck disable=SC2016
megabytes=$(bash -c '"$@" 2>warnings; sed -n "s/^rchar: //p" /proc/$$/io' bash \
	"${record[@]}" -- ./hard_to_follow mappings 20000 200 | awk '{ print int($1 / 1e6) }')
if [[ -n $megabytes ]]; then
	check "200 new mappings among 20,000 cost $megabytes MB of reading" test "$megabytes" -lt 30
else
	skip "the cost of many mappings" "this kernel does not count bytes read"
fi

check_status "a filter that refuses the rest of a write kills" $((128 + 31)) \
	prlimit --core=0 "${record[@]}" -- ./hard_to_follow whole-blocks
check_match "and the recorder owns up" 'hard_to_follow\[[0-9]+\]: killed by SIGSYS' "$output"

# fairness TITLE LEAST ARGUMENT...: cut_up() has LEAST percent of its share, and 70 or a warning.
fairness()
{
	local steady cut_up percent

	read -r steady cut_up < <("${record[@]}" -- "$BUILD/workloads/uneven" "${@:3}" 2>warnings)
	wait $!
	percent=$(perf script -F ip,sym | awk -v time=$((100 * cut_up / (cut_up + steady))) '
		$2 == "steady" || $2 == "cut_up" { all++; part += $2 == "cut_up" }
		END { print int(10000 * part / all / time) }')
	check "$1 get $percent% of their share" test "$percent" -ge "$2"
	check "$1: or else there is a warning" \
		test "$percent" -ge 70 -o -n "$(grep 'of their samples' warnings)"
}

fairness "threads that live for 0.1 ms" 20 after brief 1 100 0 100
fairness "64 threads with bursts of 0.1 ms" 0 after pool 64 100 0 200

# shellcheck disable=SC2016
check "a recorder that is held up runs on" "${record[@]}" -- \
	bash -c 'kill -STOP $PPID; for ((i = 0; i < 100000; i++)); do :; done; kill -CONT $PPID'
check_match "and tells of the skew" 'CPU time got only [0-9]{1,2}% of their samples' "$output"

if unshare --user --map-root-user --pid --fork true 2>/dev/null; then
	check_status "another pid namespace's /proc is refused" 2 \
		unshare --user --map-root-user --pid --fork "${record[@]}" -- touch ran
	check_match "with the cause" 'another pid namespace' "$output"
	check "before the command runs" test ! -e ran
else
	skip "another pid namespace's /proc" "no namespace can be made here"
fi

as_user=()
((EUID)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
unprivileged=(./pmu-user "${record[@]:1}" -o user.data --)
for ms in 0 40; do
	output=$("${as_user[@]}" "${unprivileged[@]}" ./hard_to_follow hide $ms 2>&1)
	check_match "a process that is not dumpable after $ms ms is named" \
		'hard_to_follow\[[0-9]+\]: not dumpable' "$output"
done

if ((EUID == 0)); then
	install -o 65533 -m 4755 /bin/true set-uid
	check_match "a program that loses its privilege is named" 'set-uid\[[0-9]+\]: ran without' \
		"$("${as_user[@]}" "${unprivileged[@]}" ./set-uid 2>&1)"
	check "a long list of groups does not hide a program's filter" \
		setpriv --groups "$(seq -s , 100000 102000)" "${record[@]}" -- \
		./undisturbed filtered-sleeps
else
	skip "set-user-ID programs and long lists of groups" "making them needs root"
fi
finish
