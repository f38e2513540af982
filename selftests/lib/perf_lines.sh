# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Runs the lines of perf_lines.txt under pmu-user wrap. Source it after tap.sh.

SPIN=$BUILD/workloads/spin_for

# A perf that only says what it was given, in ./fake.
make_fake_perf()
{
	mkdir -p fake
	printf '#!/bin/sh\necho "the real perf:" "$@"\n' >fake/perf
	chmod 755 fake fake/perf
}

# holds WHAT: perf.data has two records of that; a trace's first describes it.
holds()
{
	local -A patterns=(
		[stacks]='"branches":\[\{[^]]*\},\{'
		[samples]='"kind":"SAMPLE"'
		[addresses]='"kind":"SAMPLE".*"addr":"0x[1-9a-f]'
		[trace]='"kind":"AUXTRACE(_INFO)?"'
	)

	(($(pmu-user dump --json perf.data | grep -Ec "${patterns[$1]}") >= 2))
}

# became OUTCOME STATUS ARGUMENT...: judges what the line has left in $output and perf.data.
became()
{
	case $1 in
	perf)
		[[ $output == "the real perf: ${*:3}" ]] ;;
	advice)
		(($2 == 2)) && [[ $output == *"use instead: perf record "* && ! -e perf.data ]] ;;
	module)
		(($2 == 2)) && [[ $output == *"the pmu_ext module, which is not loaded"* ]] ;;
	kernel)
		(($2 == 2)) && [[ $output == *"kernel_windows, which is 0"* ]] ;;
	terms)
		(($2 == 2)) && [[ $output == "Invalid "*" Valid values are: "* ]] ;;
	*)
		(($2 == 0)) && [[ $output == *"in place of "* ]] && holds "$1" ;;
	esac
}

# check_lines COLUMN SECTIONS MILLISECONDS [PREFIX...]: COLUMN is 1 or 2, and SECTIONS a regex.
check_lines()
{
	local words section arguments status count=0

	make_fake_perf
	while read -ru 3 -a words; do
		[[ ${words[0]-} != \[* ]] || section=${words[0]}
		[[ ${words[0]-#} != [\[#]* && $section =~ $2 ]] || continue
		if [[ ${words[$1 - 1]} == perf && -n ${EVENTS_CLOSED-} ]]; then
			skip "$section ${words[*]:2}" "perf_event_open is refused here"
			continue
		fi
		arguments=("${words[@]:2}" "$SPIN" "$3")
		rm -f perf.data
		status=0
		output=$(PATH=$PWD/fake:$PATH "${@:4}" pmu-user wrap perf "${arguments[@]}" 2>&1) ||
			status=$?
		if became "${words[$1 - 1]}" $status "${arguments[@]}"; then
			pass "$section ${words[*]:2}: ${words[$1 - 1]}"
		else
			fail "$section ${words[*]:2}: ${words[$1 - 1]}" "status $status: $output"
		fi
		((++count))
	done 3<"$ROOT/selftests/lib/perf_lines.txt"
	((count)) || fail "there are lines in $2"
}

# The probe by which build scripts decide whether there are branch stacks.
check_probe()
{
	check "the probe of build scripts" "$@" pmu-user wrap -- \
		perf record --branch-filter any,u --event cycles:u --output /dev/null -- sleep 1
}
