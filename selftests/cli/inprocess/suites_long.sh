#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two programs' own test suites give the same results under the in-process recorder as
# without: all of GNU make's, and what CPython's has on signals, threads, memory and children.
# timeout: 2400
# shellcheck disable=SC2317  # compare() calls the functions
# shellcheck source=selftests/lib/inprocess.sh
. "$ROOT/selftests/lib/inprocess.sh"

make_tree=$("$ROOT/selftests/setup/source" make-dfsg) || skip_all "no source package can be had"
python_tree=$("$ROOT/selftests/setup/source" python3.11) || skip_all "no source package can be had"

# Each of these runs its suite behind the words that it is given, and prints a line for a result.
gnu_make()
{
	cp -r "$make_tree/tests/." .
	sed 's/@CC@/cc/; s/@AR@/ar/; s/@[A-Z_]*@//' config-flags.pm.in >config-flags.pm
	env --default-signal -u MAKEFLAGS -u MAKELEVEL -u MFLAGS "$@" \
		perl -I. run_make_tests.pl -make /usr/bin/make -srcdir "$make_tree" 2>log | tee output |
		sed -nE 's/^([a-z]+\/[^ ]+) \.+ +/\1 /p'
}

cpython()
{
	cp -r "$python_tree/Lib/test" .
	# The case that is left out hangs where the suite is not installed.
	PYTHONPATH=$PWD env --default-signal "$@" /usr/bin/python3 -m test --timeout 900 \
		--junit-xml results.xml --ignore test_4_daemon_threads \
		test_{fork1,mmap,os,popen,posix,signal,subprocess} \
		test_{threading,threadsignals,wait4} >output 2>log
	python3 - <<-'EOF'
		import xml.etree.ElementTree as tree
		for case in tree.parse("results.xml").iter("testcase"):
		    outcomes = [part.tag for part in case if part.tag in ("error", "failure", "skipped")]
		    print(case.get("name"), *outcomes or ["ok"])
	EOF
}

# compare SUITE LEAST: both runs at once, since they mostly sleep.
compare()
{
	local passed

	mkdir "$1-bare" "$1-recorded"
	(cd "$1-bare" && "$1" env >results) &
	(cd "$1-recorded" && "$1" "${record[@]}" -o "$PWD/../$1.data" -- >results)
	wait
	passed=$(grep -cw ok "$1-bare/results")
	check "$1: $passed of $(wc -l <"$1-bare/results") pass unrecorded" test "$passed" -ge "$2"
	check "$1: the results are the same" diff "$1"-{bare,recorded}/results
	check "$1: many processes have samples" \
		test "$(perf script -i "$1.data" -F pid | sort -u | wc -l)" -ge 10
	check "$1: every sample is true" pmu-user validate "$1.data"
}

compare gnu_make 100
compare cpython 800
finish
