#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the commands of Documentation/guide/false-sharing.rst, and checks what it says of them.
# x86 only: the guide needs a compiler and x86's PMU names; ibs_perf_test has c2c for arm64
# timeout: 600
. "$ROOT/selftests/lib/tap.sh"

cd "$(mktemp -d)" || exit
export PMU_EXT=$ROOT HOME=$PWD
mapfile -t commands < <(sed -n 's/^  \$ //p' "$ROOT/Documentation/guide/false-sharing.rst")

# Runs the guide's next command, and leaves what it printed in $output.
follow_guide()
{
	# Given a pipe, perf would write its recording there.
	check "${commands[0]}" bash -c "${commands[0]:?} >printed </dev/null"
	output=$(<printed)
	commands=("${commands[@]:1}")
}

# The two addresses that the program left in $output, as a regular expression.
counted_at()
{
	grep 'requests at' <<<"$output" | grep -o '0x[0-9a-f]*' | cut -c3- | paste -sd'|'
}

# has_no_hitm NAME ADDRESSES: they were loaded often, and never as HITM. Other lines
# may be, since a new thread reads what its creator wrote.
has_no_hitm()
{
	perf script --kallsyms /dev/null -F addr,data_src | grep -E "^ *($2) .*LOAD" >loads
	check "$1" test "$(wc -l <loads)" -gt 20 -a "$(grep -ci hitm loads)" -eq 0
}

follow_guide
follow_guide
shared=$(counted_at)
follow_guide
check_match "the shared line ranks first" "^ +0 +0x${shared%|*} " "$output"
check_match "the first field and its function" ' 0x0 .* count_requests ' "$output"
check_match "the second field and its function" ' 0x8 .* count_errors ' "$output"
check_match "the check for no HITM fails on this line" '^not ok' "$(has_no_hitm shared "$shared")"

# Gathering build ids takes seconds, and has been shown to work.
perf config record.build-id=skip
follow_guide
padded=$(counted_at)
follow_guide
check_equal "the padded lines are not listed" 0 "$(grep -Ec "0x($padded)" <<<"$output")"
has_no_hitm "padded fields have no HITM" "$padded"
check_equal "the guide has no further command" 0 "${#commands[@]}"

check "record a line that is only read" \
	perf c2c record --no-bpf-event --all-user -o perf.data -- ./counters readonly
has_no_hitm "it has no HITM" "$(counted_at)"
finish
