#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pmu-user record with the module loaded. Stock perf judges the files.
. "$ROOT/selftests/lib/tap.sh"

SPIN=$BUILD/workloads/spin_for

# perf_prints NAME PATTERN PERF-SCRIPT-OPTION...: ten lines or more match.
perf_prints()
{
	local count

	count=$(perf script -i perf.data "${@:3}" 2>errors | grep -Ec -- "$2")
	if ((count >= 10)); then pass "$1"; else fail "$1" "$count lines; $(<errors)"; fi
}

# refused NAME MESSAGE COMMAND...
refused()
{
	check_status "$1" 2 "${@:3}"
	check_match "$1: the reason" "$2" "$output"
}

check "-b" pmu-user record -b -e cycles:u -F 500 "$SPIN" 300
check_match "-b takes the module" 'branch stacks from the pmu_ext module' "$output"
perf_prints "perf reads the branches" 'spin\+0x[0-9a-f]+/spin\+' -F brstacksym
check "they validate" pmu-user validate perf.data

check "-d" pmu-user record -d -e cycles:u -F 500 "$SPIN" 300
check_match "-d takes the module" 'data addresses from the pmu_ext module' "$output"
perf_prints "perf reads the addresses" 'OP (LOAD|STORE).* spin$' -F addr,data_src,ip,sym
check "perf c2c takes the file" perf c2c report -i perf.data --stats
check_equal "and finds its memory nodes" "" "$(grep 'No memory nodes' <<<"$output")"

"$SPIN" 600000 &
target=$!
check "-b and -d on a running process" pmu-user record -b -d -F 500 -p $target sleep 1
kill $target
perf_prints "perf reads the one event" 'ext_lbr.* spin$' -F event,ip,sym
perf_prints "and the other" 'ext_ibs.* spin$' -F event,ip,sym

check "as an ordinary user, who may lock no more than perf allows" \
	as-user prlimit --memlock=0 pmu-user record -b -g -I -o user.data "$SPIN" 100
check_match "the kernel is left out, aloud" 'ext_lbr//u leaves the kernel out' "$output"
refused "-a as that user" 'whole CPUs needs CAP_PERFMON' as-user pmu-user record -a -o a.data true
refused "a trigger as that user" 'a trigger .* needs CAP_PERFMON, whatever' \
	as-user pmu-user record -e ext_lbr/trigger=cycles/u -b -o user.data true
refused "a trigger without a counter" 'no hardware counter of branches' \
	pmu-user record -e ext_lbr/trigger=branches/u -b true
refused "a term out of range" 'out of range' pmu-user record -e ext_lbr/depth=128/u -b true
refused "a filter that needs the past" 'cannot serve' pmu-user record -j stack,u true

paranoid=$(sysctl -n kernel.perf_event_paranoid)
sysctl -q kernel.perf_event_paranoid=3
check "with perf closed to users" as-user pmu-user record -b -o user.data true
sysctl -q kernel.perf_event_paranoid="$paranoid"
check_match "-b goes on to tracing" 'with no module' "$output"
check_match "and says why" 'because: .*perf_event_paranoid at most 2' "$output"

if [[ ${GUEST_ARCH-} == arm64 ]]; then
	for pmu in ext_pt intel_pt; do
		refused $pmu 'trace of x86 code; aarch64 has none' pmu-user record -e $pmu//u true
	done
	refused "an x86 model" 'amd model is of an x86' pmu-user record -e ext_lbr/model=amd/u -b true
	refused "its filter" 'amd model is of an x86' pmu-user filter --model amd any
	check "the exact model's filter" pmu-user filter cond,u
else
	# The recorder sleeps through the first run, so only the second shows that tracing came back.
	cp "$SPIN" second
	check "a ring of trace that fills" pmu-user record -m ,2 -e ext_pt//u -- taskset -c 0 \
		sh -c "kill -STOP \$PPID; $SPIN 999; kill -CONT \$PPID; sleep 1; ./second 300"
	check_match "ends in a warning" 'gaps where its ring was full' "$output"
	perf_prints "and tracing goes on" '^ *second ' --itrace=b -F comm,ip
fi

online=/sys/devices/system/cpu/cpu1/online
on_new_cpu=(sh -c "echo 1 >$online; taskset -c 1 $SPIN 100")
echo 0 >$online
check "a CPU comes online" pmu-user record -b -e cycles:u --sample-cpu -F 500 "${on_new_cpu[@]}"
check_match "and the command is recorded there" '^SAMPLE .* cpu=1 ' "$(pmu-user dump)"
echo 0 >$online
check "the same with -a" pmu-user record -a -F 100 "${on_new_cpu[@]}"
check_match "ends in a warning" 'warning: CPU 1 came online' "$output"
echo 1 >$online

mkdir small
mount -t tmpfs -o size=32k none small
refused "a full disk" 'cannot write small/perf.data: No space left on device' \
	pmu-user record -b -e cycles:u -o small/perf.data "$SPIN" 500
cp small/perf.data .
umount small
perf_prints "perf reads what fitted" '0x[0-9a-f]+/0x' -F ip,brstack
finish
