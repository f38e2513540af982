#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# libipt 2.0 and 2.1 report different events for the same packets. This builds pmu-user with
# Debian 13's libipt, and runs the tests of Intel PT again.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

check "Debian 13's libipt is unpacked" "$ROOT/selftests/setup/libipt"
usr=${output##*$'\n'}
libraries=$usr/lib/x86_64-linux-gnu

mkdir tree
tar -C "$ROOT" --exclude=user/build --exclude=user/pmu-user --exclude='*.o' -c arch kmod uapi user |
	tar -C tree -x
check "pmu-user builds with it" make -s -C tree/user CFLAGS='-O0 -Werror' \
	CPPFLAGS="-I$usr/include" LDFLAGS="-L$libraries -Wl,-rpath,$libraries"
export PMU_USER=$PWD/tree/user/pmu-user
check_match "and loads it" "$libraries/libipt" "$(ldd "$PMU_USER")"

for test in trace_pt trace_captures; do
	mkdir "$test"
	check "$test" env -C "$test" "$(find "$ROOT/selftests/cli" -name "${test}_test.py")"
done
finish
