#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The perf lines of scripts and manuals under pmu-user wrap, without root and without the module.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"
# shellcheck source=selftests/lib/perf_lines.sh
. "$ROOT/selftests/lib/perf_lines.sh"

status=$(pmu-user status --json)
[[ $status == *'"module":null'* && ! $status =~ \"(counters|data_addresses|processor_trace)\":true ]] ||
	skip_all "this machine has counters or the module; abi/user/wrap_long covers it"

# The checkout may be closed to other users.
as=()
if ((EUID == 0)); then
	mkdir bin
	cp "$PMU_USER" "$SPIN" bin
	chmod -R a+rwX .
	PATH=$PWD/bin:$PATH SPIN=$PWD/bin/spin_for
	as=(setpriv --reuid 65534 --regid 65534 --clear-groups)
fi
export TMPDIR=$PWD
[[ $("${as[@]}" pmu-user status --json) == *'"may_open_events":true'* ]] || EVENTS_CLOSED=1
(($(</proc/sys/kernel/perf_event_paranoid) > 0)) || skip_all "users may record whole CPUs here"

check_lines 1 . 80 "${as[@]}"
check_probe "${as[@]}"
finish
