#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The lines of perf_lines.txt under pmu-user wrap: as root with the module on both vendors, where
# there are counters but no LBR, and as nobody without it.
# guest: default
# guest: --param dropin=0 --vendor intel --env STAND_IN=1
# x86 only: the lines name its events; sharing_long.sh has perf mem and c2c on arm64
# timeout: 900
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"
# shellcheck source=selftests/lib/perf_lines.sh
. "$ROOT/selftests/lib/perf_lines.sh"

check_probe env
if [[ -z ${STAND_IN-} ]]; then
	check_lines 2 . 60
	finish
fi

check_lines 2 events 60
check "perf mem record" pmu-user wrap perf mem record -U -F 500 "$SPIN" 200
check "gives a file for perf mem report" perf mem report --stdio -s sym
check_match "with the workload in it" ' spin' "$output"

insmod "$MODULES/stand_in_pmu.ko"
diag "with counters"
check_status "perf's own -b fails" 255 perf record -NB --no-bpf-event -b true
check_lines 2 events 60
while read -r event expected; do
	check_match "$event is paced as it asks" "$expected" \
		"$(pmu-user perf record --dry-run -b -e "$event" -c 600000 true 2>&1)"
done <<'END'
cycles:u		on_cycles/u\) every 600000 cycles
instructions		on_instructions/\) every 600000 instructions
r00c4			on_branches/\) every 600000 branches
ex_ret_brn_tkn		on_branches/\) every (1000000|999999) branches
cpu-clock		ext_lbr/[a-z]*/\) every 600000 ns
END
check_match "a user, who may have no trigger, gets the timer" 'ext_lbr/[a-z]*/u\) every [0-9]+ ns' \
	"$(as-user pmu-user perf record --dry-run -b -e branches -c 600000 true 2>&1)"
check_match "what the counters serve is the real perf's" '^the real perf' \
	"$(PATH=$PWD/fake:$PATH pmu-user perf record -e '{cycles,instructions}:S' true)"

diag "with counters, as nobody, without the module"
until rmmod pmu_ext 2>/dev/null; do sleep 0.1; done
rm -f perf.data*
check_lines 1 events 250 as-user
reload-module
finish
