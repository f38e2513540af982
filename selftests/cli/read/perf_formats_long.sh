#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What dump_test.py builds byte by byte, here from stock perf, which also gives the right answers.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

work=("$BUILD/workloads/known_calls" 20000000)
check "the newest perf is unpacked" "$ROOT/selftests/setup/perf" newest
newest=${output##*$'\n'}/perf

# record PERF OPTION...
record()
{
	"$1" record -q -N --no-bpf-event -e cpu-clock:u "${@:2}" >/dev/null 2>&1
}

# ours FILE FIELD: that field of each sample, in order of time.
ours()
{
	pmu-user dump --sort --json "$1" | jq -r "select(.kind == \"SAMPLE\") | $2"
}

record perf -o probe.data true || skip_all "perf may not record here"

for perf in perf "$newest"; do
	for packing in --no-buildid-cache -z; do
		rm -rf threads
		# shellcheck disable=SC2016 # that shell expands it
		record "$perf" "$packing" --threads -o threads -- sh -c '"$@" & "$@"; wait' sh "${work[@]}"
		ips=$("$perf" script -i threads -F time,ip --ns | sort -s -n -k 1,1 | awk '{ print "0x" $2 }')
		check_equal "$("$perf" --version) --threads $packing: the same samples" \
			"$(sort <<<"${ips:-none}")" "$(ours threads .ip | sort)"
		check "and in order" sort -nc <(ours threads .time)
	done
done

record perf -m 1 -c 10000 -I -o lost.data -- "${work[@]}"
lost=$(perf report -i lost.data --stdio 2>/dev/null | sed -n 's/^# Total Lost Samples: //p')
if ((lost)); then
	check_equal "as many are lost as perf says" "$lost" \
		"$(pmu-user dump --summary --json lost.data | jq 'select(.kind == "summary").lost')"
else
	skip "as many are lost as perf says" "perf counted no loss"
fi

record "$newest" --call-graph fp,defer -o deferred.data -- "${work[@]}"
if pmu-user dump --summary deferred.data | grep -q CALLCHAIN_DEFERRED; then
	check "deferred call chains are judged" pmu-user validate --min-checked 95 deferred.data
else
	skip "deferred call chains are judged" "this kernel defers none"
fi
finish
