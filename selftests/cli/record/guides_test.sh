#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the commands of the guides to BOLT, AutoFDO and CSSPGO, taken from their pages. Stock perf
# records with the module in a guest, for four ways of linking. Here, a user with no privilege
# records with no module, once with perf installed and once without.
# timeout: 1200
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"
# shellcheck source=selftests/lib/guide.sh
. "$ROOT/selftests/lib/guide.sh"

# With a page of constants the example is laid out as real programs are; see bolt.rst.
echo 'const char page[4096] = { 1 };' >page.c
declare -A link_flags=([pie]='-fPIE -pie' [fixed]='-fno-pie -no-pie' [library]=''
		       [lld]='-fuse-ld=lld ../page.c')

# The checkout may be closed to other users.
chmod a+rx .
mkdir own without-perf
cp "$PMU_USER" own
ln -s /usr/bin/* without-perf
rm -f without-perf/perf without-perf/perf_*
nobody=()
((EUID)) || nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# follow FOLDER STEP...: runs steps of the guide there. A folder is GUIDE-LINKING-SOURCE.
follow()
{
	local guide linking source step commands path=/usr/bin

	IFS=- read -r guide linking source <<<"$1"
	commands=$(block "$guide-install") || return
	for step in "${@:2}"; do
		[[ $linking != library || $step == record* ]] || step+=-library
		[[ $step == record-* ]] || step=$guide-$step
		commands+=$'\n'$(block "$step") || return
	done
	[[ $source != alone ]] || path=$PWD/without-perf
	chmod -R a+rwX "$1"
	"${nobody[@]}" env -C "$1" PATH="$PWD/own:$path" HOME="$PWD/$1" TMPDIR="$PWD/$1" bash -ec "
		cc() { command cc ${link_flags[$linking]} \"\$@\"; }
		clang() { command clang ${link_flags[$linking]} -Rpass-analysis=sample-profile \"\$@\"; }
		$commands"
}

# few_mismatches LOG: of at least 1,000 traces, under 0.1% contradict the code.
few_mismatches()
{
	awk '/PERF2BOLT: read .* samples and .* LBR entries/ { entries = $(NF - 2) }
	     /export: wrote/ { entries = $5 }
	     /traces mismatching disassembled/ { print; bad = $7; seen = 1 }
	     /out of range traces/ { foreign = $8 }
	     END { exit !(seen && entries - foreign >= 1000 && bad < (entries - foreign) / 1000) }' \
		<<<"$1"
}

judge()
{
	local folder=$1 log optimised=prog profiled=calc steps=(convert optimise)

	[[ $folder != *-alone && $folder != csspgo-* ]] || steps=(export optimise)
	[[ $folder != *-library-* ]] || steps=(optimise)
	check "$folder: the optimiser runs" follow "$folder" "${steps[@]}"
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
		[[ $folder != csspgo-* ]] || profiled=prog
		check_match "$folder: clang applies the profile" "$profiled\\.c.*Applied [1-9]" "$log"
	fi
	[[ $folder != csspgo-* ]] || check_match "$folder: the profile has contexts" \
		'^\[main:.* @ calc' "$(llvm-profgen-19 --binary="$folder/prog" --format=text \
		--perfscript="$folder/prog.script" --csspgo-preinliner=0 \
		--gen-cs-nested-profile=0 --output=/dev/stdout 2>&1)"
	check_equal "$folder: the output is the same" "$expected" "$(ROUNDS=20000 "$folder/$optimised")"
}

for folder in {bolt,autofdo}-{pie,fixed,library,lld}-perf csspgo-fixed-perf; do
	cp -r "$ROOT/selftests/workloads/guide" "$folder"
	check "$folder: builds" follow "$folder" build
	[[ $folder != *-fixed-* ]] || cp -r "$folder" "${folder%-*}-alone"
	[[ $folder != csspgo-* ]] || continue
	cp -r "$folder" "${folder%-*}-module"
	block record-with-module >"${folder%-*}-module/record"
done
expected=$(ROUNDS=20000 bolt-pie-perf/prog)
check_match "the example prints a result" '[0-9a-f]' "$expected"

# Emulation is slow, so the guest's runs are shorter. perf's cache of programs is not wanted.
# shellcheck disable=SC2016  # the guest expands these
check "stock perf records with the module" "$ROOT/selftests/qemu/run" --share . --timeout 1000 \
	--env ROUNDS=20000 -- sh -ec \
	'for folder in *-module; do HOME=/tmp env -C "$folder" sh record; done'

check_status "no perf is found where it is left out" 127 env PATH="$PWD/without-perf" perf version
for folder in *-*-perf *-alone; do
	[[ $folder == csspgo-* ]] && step=record || step=record-anywhere
	check "$folder: records" follow "$folder" "$step"
done
for folder in *-*-perf *-alone *-module; do
	judge "$folder"
done

# A narrower filter leaves gaps between entries, as a lost entry would.
cd bolt-pie-perf || exit
pmu-user record --quiet -j cond,u -- ./prog >/dev/null
check_status "planted gaps count as mismatches" 1 few_mismatches \
	"$("$(llvm-config-19 --bindir)/perf2bolt" prog -p perf.data -o gaps.fdata 2>&1)"
check_match "and are found as such" 'contents: [1-9]' "$output"
finish
