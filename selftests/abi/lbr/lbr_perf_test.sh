#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What stock perf shows of stacks that include the kernel's ticks, with addresses beside them.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

cat >walk.awk <<'END'
BEGIN { for (i = 0; i < 30000; i++) table[i] = i }
END
check "-b -d records two processes" perf record -q -N -B --no-bpf-event -o perf.data -b -d -- \
	sh -c 'awk -f walk.awk; true'
perf script -i perf.data -F pid,addr,ip,brstack >samples 2>/dev/null

check_equal "each process begins with a stack" "" "$(awk '!seen[$1]++ && !/0x/' samples)"
check_match "the ticks before it are counted" 'stackless ticks +[1-9]' "$(pmu-user status)"
check "later ticks in the kernel are kept" grep -Eq ' ffff[0-9a-f]{12} *$' samples
read -r stacks addresses < <(awk '/0x/ { stacks++; addresses += $2 != "0" }
				  END { print stacks + 0, addresses + 0 }' samples)
check "$addresses of $stacks stacks end at an access" test $((addresses * 10)) -gt "$stacks"
check "every address is that of the instruction at the ip" pmu-user validate perf.data
finish
