#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Newer versions of perf read our recordings as Debian 12's does, which other tests judge.
# timeout: 900
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

# samples PERF FIELDS: less what perf has added to each branch since 6.1, and the address of
# a caller, which it once gave from the start of the file.
samples()
{
	"$1" script -i perf.data --no-inline -F "$2" |
		sed -E 's|(0x[0-9a-f]+/0x[0-9a-f]+)/[^ ]*|\1|g; s/^\t *[0-9a-f]+ //; s/[ \t]+/ /g'
}

# compare FIELDS EXPECTED OPTION...
compare()
{
	local name perf

	check "record ${*:3}" "$PMU_USER" record --no-module -F 500 "${@:3}" -- \
		"$BUILD/workloads/spin_for" 200
	samples perf "$1" >expected
	check "perf 6.1 finds what was asked for" grep -Eq "$2" expected
	for name in 6.12 newest; do
		perf=$("$ROOT/selftests/setup/perf" $name)/perf
		check "perf $name reads the same samples" diff expected <(samples "$perf" "$1")
		check "perf $name reports" "$perf" report -i perf.data --stdio
		check_match "and names the program" 'spin_for' "$output"
	done
}

for recorder in inprocess ptrace; do
	compare comm,tid,time,ip,sym,brstack '0x[0-9a-f]+/0x' --recorder=$recorder -b
	compare tid,addr,ip,sym,symoff '^spin\+0x' --recorder=$recorder -d -g
done
finish
