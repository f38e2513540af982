#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The drop-in tests again, with the perf of Debian 13 and the newest of its backports.
# guest: --perf 6.12
# guest: --perf newest
# guest: --perf 6.12 --vendor intel --append tsc=unstable
# guest: --perf newest --vendor intel --append tsc=unstable
# timeout: 1200
# x86 only: the newer builds of perf are fetched for x86
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

tests=(dropin_test.sh ibs/ibs_perf_test.sh)
grep -q AuthenticAMD /proc/cpuinfo || tests=(pt/pt_dropin_test.sh)

version=$(perf --version)
check_match "$version is newer than Debian 12's" 'version (6\.12|[7-9]|[1-9][0-9])\.' "$version"
for test in "${tests[@]}"; do
	check "$test" bash "$ROOT/selftests/abi/$test"
done
finish
