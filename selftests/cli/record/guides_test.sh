#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the commands of the guides to BOLT and AutoFDO, taken from their pages, for four ways of
# linking. Each is recorded twice: by stock perf with the module, in a guest, and here with no
# module. The optimisers run here, where they are fast.
# timeout: 1200
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

# With a page of constants the example is laid out as real programs are; see bolt.rst.
echo 'const char page[4096] = { 1 };' >page.c
declare -A link_flags=([pie]='-fPIE -pie' [fixed]='-fno-pie -no-pie' [library]=''
		       [lld]='-fuse-ld=lld ../page.c')

# block NAME: the commands in the guides' code block of that name.
block()
{
	awk -v name="$1" '$1 == ":name:" { inside = $2 == name; next }
			  /^[^ ]/ { inside = 0 }
			  inside && NF { print; found = 1 }
			  END { exit !found }' "$ROOT"/Documentation/guide/*.rst
}

# follow FOLDER STEP: runs a step of the guide there. A folder is GUIDE-LINKING-SOURCE.
follow()
{
	local guide linking step=$2 commands

	IFS=- read -r guide linking _ <<<"$1"
	[[ $linking != library || $step == record* ]] || step+=-library
	[[ $step == record* ]] || step=$guide-$step
	commands=$(block "$guide-install" && block "$step") || return
	env -C "$1" bash -ec "
		cc() { command cc ${link_flags[$linking]} \"\$@\"; }
		clang() { command clang ${link_flags[$linking]} -Rpass-analysis=sample-profile \"\$@\"; }
		$commands"
}

# few_mismatches LOG: of at least 1,000 traces, under 0.1% contradict the code.
few_mismatches()
{
	awk '/PERF2BOLT: read .* LBR entries/ { entries = $(NF - 2) }
	     /traces mismatching disassembled/ { print; bad = $7; seen = 1 }
	     /out of range traces/ { foreign = $8 }
	     END { exit !(seen && entries - foreign >= 1000 && bad < (entries - foreign) / 1000) }' \
		<<<"$1"
}

judge()
{
	local folder=$1 log optimised=prog

	check "$folder: the optimiser runs" follow "$folder" optimise
	log=$output
	if [[ $folder == bolt-* ]]; then
		[[ $folder == *library* ]] || optimised=prog.bolt
		check "$folder: under 0.1% of traces mismatch" few_mismatches "$log"
		check_match "$folder: blocks are reordered" 'modified layout of [1-9]' "$log"
	else
		[[ $folder == *library* ]] || optimised=prog.fdo
		check_equal "$folder: no range contradicts the code" "" \
			"$(grep -E 'warning:.*(instruction boundary|range (end|start)|function boundary)' \
				<<<"$log")"
		check_match "$folder: clang applies the profile" 'calc\.c.*Applied [1-9]' "$log"
	fi
	check_equal "$folder: the output is the same" "$expected" "$(ROUNDS=20000 "$folder/$optimised")"
}

for guide in bolt autofdo; do
	for linking in "${!link_flags[@]}"; do
		folder=$guide-$linking
		cp -r "$ROOT/selftests/workloads/guide" "$folder-traced"
		check "$folder: builds" follow "$folder-traced" build
		cp -r "$folder-traced" "$folder-module"
		block record-with-module >"$folder-module/record"
	done
done
expected=$(ROUNDS=20000 bolt-pie-traced/prog)
check_match "the example prints a result" '[0-9a-f]' "$expected"

# Emulation is slow, so the guest's runs are shorter. perf's cache of programs is not wanted.
# shellcheck disable=SC2016  # the guest expands these
check "stock perf records with the module" "$ROOT/selftests/qemu/run" --share . --timeout 1000 \
	--env ROUNDS=20000 -- sh -ec \
	'for folder in *-module; do HOME=/tmp env -C "$folder" sh record; done'

for folder in *-traced; do
	check "$folder: records" follow "$folder" record-without-module
done
for folder in *-traced *-module; do
	judge "$folder"
done

# A narrower filter leaves gaps between entries, as a lost entry would.
cd bolt-pie-traced || exit
pmu-user record --quiet -j cond,u -- ./prog >/dev/null
check_status "planted gaps count as mismatches" 1 few_mismatches \
	"$("$(llvm-config-19 --bindir)/perf2bolt" prog -p perf.data -o gaps.fdata 2>&1)"
check_match "and are found as such" 'contents: [1-9]' "$output"
finish
