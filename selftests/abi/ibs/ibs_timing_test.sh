#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# x86 only: arm64 times no loads
. "$ROOT/selftests/lib/tap.sh"

check "the guest has SMAP" grep -qw smap /proc/cpuinfo
check "a timed load survives a user page, present or gone, and trips no watchpoint" \
	insmod "$MODULES/timed_load.ko"
rmmod timed_load
finish
