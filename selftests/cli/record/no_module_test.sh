#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# record --recorder=ptrace: its samples are true, it follows a program everywhere, and the
# program cannot tell. Stock perf and validate are the judges.
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

workloads=$BUILD/workloads
record=(pmu-user record --recorder=ptrace --quiet)

# symbols FIELD: what perf makes of the samples, one name a line.
symbols()
{
	perf script -F "$1" 2>&1 | awk '{ print $NF }' | sort -u
}

# follows TITLE NAME...: perf finds samples in each of these functions, and all are true.
follows()
{
	local found name missing=

	found=$(symbols ip,sym)
	for name in "${@:2}"; do
		grep -qx "$name" <<<"$found" || missing+=" $name"
	done
	check_equal "$1: no function is missed" "" "$missing"
	check "$1: every sample is true" pmu-user validate perf.data
}

# await COMMAND...
await()
{
	for _ in {1..600}; do
		"$@" && return
		sleep 0.05
	done
	return 1
}

is_traced()
{
	! grep -q $'^TracerPid:\t0$' "/proc/$1/status"
}

has_samples()
{
	(($(stat -c %s perf.data 2>/dev/null || echo 0) > 20000))
}

cc -O2 -static -pthread -o static "$ROOT/selftests/workloads/lifecycle.c" 2>/dev/null
"$ROOT/selftests/workloads/lua/build" .
lua=(./lua-bench bench.lua 20)

check_status "the command's status is passed on" 7 \
	"${record[@]}" -b -- "$workloads/lifecycle" "$workloads"/lifecycle_{first,second}.so
follows "threads, fork, dlopen and exec" in_{thread,child,first,second,orphan} after_exec
check_match "a thread's new name is recorded" '^orphan$' "$(symbols comm)"
rm perf.data
check_status "a static executable is recorded" 7 "${record[@]}" -b -- ./static
follows "a static executable" in_{thread,child,orphan} after_exec
"${record[@]}" -b --no-inherit -- sh -c "./static; exec '$workloads/spin_for' 100"
follows "--no-inherit" spin
check_equal "--no-inherit leaves children out" "" "$(symbols ip,sym | grep ^in_)"
"${record[@]}" -b --no-inherit -- ./static
check_equal "it runs a program with threads" 7 $?
check_equal "and leaves those out too" "" "$(symbols ip,sym | grep ^in_)"

check_equal "the output is unchanged" "$("${lua[@]}")" "$("${record[@]}" -b -g -I -- "${lua[@]}")"
follows "-b -g -I" luaV_execute
check_equal "a full stack has 32 entries" 32 \
	"$(perf script -F brstack | awk '{ print NF }' | sort -n | tail -n 1)"
"${record[@]}" -j any_call,u -e ext_lbr/depth=8,skip=5/u -- "${lua[@]}" >/dev/null
check "a filter and terms: every sample is true" pmu-user validate perf.data
check_equal "the depth is the one asked for" 8 \
	"$(perf script -F brstack | awk '{ print NF }' | sort -n | tail -n 1)"
"${record[@]}" -b -e ext_lbr/balance/u -- "${lua[@]}" >/dev/null
follows "balance" luaV_execute
check "balanced stacks are both short and long" awk 'NF < 16 { short++ } NF > 64 { long++ }
	END { exit !(short && long) }' <(perf script -F brstack)
"${record[@]}" -d -g -I -- "${lua[@]}" >/dev/null
follows "-d -g -I" luaV_execute
check_match "perf sees loads" 'OP LOAD' "$(perf script -F data_src)"
check_match "perf sees stores" 'OP STORE' "$(perf script -F data_src)"

# Four spins of 80 ms. Ticks in system calls, and each thread's last, give no sample.
"${record[@]}" -b -- ./static
ms=$(perf script -F period | awk '{ sum += $1 } END { print int(sum / 1e6) }')
check "the periods add up to the CPU time: $ms ms of 320" test "$ms" -gt 160 -a "$ms" -lt 400

cases=$("$workloads/undisturbed")
check_match "the cases are listed" 'pipe-writes' "$cases"
for case in $cases; do
	check "undisturbed: $case" "${record[@]}" -b -F 10000 -- "$workloads/undisturbed" "$case"
done
for case in short-waits pipe-writes; do
	"$workloads/undisturbed" $case 2>/dev/null &
	while kill -STOP $! && kill -CONT $!; do sleep 0.001; done 2>/dev/null
	wait $!
	check_equal "$case notices a planted interruption" 1 $?
done
signal_state=(grep -E '^Sig(Blk|Ign)|open files' /proc/self/{status,limits})
check_equal "the signal mask and limits are unchanged" \
	"$("${signal_state[@]}")" "$("${record[@]}" -b -- "${signal_state[@]}")"
check_status "a fatal signal is passed on" $((128 + 11)) "${record[@]}" -b -- sh -c 'kill -SEGV $$'
check_status "a missing command is 127" 127 "${record[@]}" -b -- ./absent
check_match "and is named" 'absent: No such file' "$output"

rm -f perf.data
./lua-bench bench.lua 1000000 &
target=$!
env --default-signal=INT "${record[@]}" -b -p $target &
await has_samples
check_status "a second tracer is refused" 2 "${record[@]}" -b -o second.data -p $target
check_match "with the cause" 'traced already' "$output"
kill -INT $!
wait $!
check_equal "SIGINT ends -p well" 0 $?
follows "-p" luaV_execute
check_status "the process is let go" 1 is_traced $target
check "a command sets how long -p lasts" "${record[@]}" -b -p $target -- sleep 0.1
"${record[@]}" -b -p $target &
await is_traced $target
kill -KILL $!
wait $! 2>/dev/null
check_match "the process outlives a killed recorder" '^State:.R' "$(<"/proc/$target/status")"
kill $target
wait $target
check_status "a process that is gone is refused" 2 "${record[@]}" -b -p $target

rm -f perf.data
"${record[@]}" -b -- ./lua-bench bench.lua 1000000 &
await has_samples
kill -TERM $!
wait $!
check_equal "SIGTERM reaches the command" $((128 + 15)) $?
check "and leaves a valid file" pmu-user validate perf.data

check_status "a file that cannot grow ends the recording" 2 env --ignore-signal=XFSZ \
	prlimit --fsize=10000 "${record[@]}" -b -o full.data -- "${lua[@]}"
check_match "with the cause" 'File too large' "$output"
check_match "and the command runs to its end" "^$("${lua[@]}")$" "$output"

check_status "kernel branches are refused" 2 "${record[@]}" -j any,k -- true
check_status "a rate out of reach is refused" 2 "${record[@]}" -b --strict-freq -F 20000 -- true
check_match "with the limit" '10000 Hz' "$output"

if ((EUID == 0)); then
	cp "$PMU_USER" .
	chmod 777 .
	check_status "it needs no root" 7 setpriv --reuid 65534 --regid 65534 --clear-groups \
		./pmu-user record --recorder=ptrace -b -o nobody.data -- ./static
	check "and those samples are true" pmu-user validate nobody.data
fi
finish
