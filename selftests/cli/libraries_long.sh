#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pmu-user builds without a warning against older and newer libraries, and works with them.
# timeout: 1800
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

# build SYSTEM COMPILER LIBRARIES [VARIABLE...]: leaves the program in $program.
build()
{
	local flags name="$1, $2"

	flags=$("$ROOT/selftests/setup/sysroot" "$1")
	# clang looks for libgcc below the sysroot.
	[[ $2 == gcc ]] ||
		flags+=" -Qunused-arguments --gcc-install-dir=$(dirname "$(gcc -print-libgcc-file-name)")"
	program=$SCRATCH/$1-$2/pmu-user
	check "$name: it builds" make -s -C "$ROOT/user" O="${program%/*}" CC="$2 $flags" \
		CFLAGS=-Werror "${@:4}"
	said=$output
	check_equal "$name: the optional libraries are: ${3:-none}" "Built in: libelf zstd json-c${3:+ }$3" \
		"$("$program" --version | sed 1d)"
	check_match "$name: it runs with that C library" "sysroots/$1/.*libc\\.so" \
		"$(LD_TRACE_LOADED_OBJECTS=1 "$program")"
	for recorder in inprocess ptrace; do
		rm -f perf.data
		check "$name: $recorder records" "$program" record --recorder=$recorder -b -- \
			"$BUILD/workloads/spin_for" 100
		check "$name: every sample is true" "$PMU_USER" validate perf.data
	done
}

# lacks LIBRARY ARGUMENT...
lacks()
{
	check_match "the build said that it left out $1" "built without $1" "$said"
	check_status "$2 fails without it" 2 "$program" "${@:2}"
	check_match "and names it" "needs $1, and this pmu-user was built without it" "$output"
}

# with_program TEST: one of the usual tests, of $program.
with_program()
{
	check "trixie: $1" env PMU_USER="$program" PATH="${program%/*}:$PATH" \
		python3 "$ROOT/selftests/cli/read/$1"
}

# Recordings that say what kind of trace they would hold, or what machine made them.
python3 - <<'END'
from perfdata import ARCH, attr, file_mode, record, words

for name, kind in ("pt", 1), ("etm", 3):
    with open(name + ".data", "wb") as file:
        file.write(file_mode(attr(1), record(70, words(kind))))
with open("arm64.data", "wb") as file:
    file.write(file_mode(attr(1), record(68), b"aarch64", ARCH))
END

build glibc-2.28 gcc ''
lacks Zydis validate perf.data
lacks libipt trace pt.data
lacks OpenCSD trace etm.data
build glibc-2.28 clang-19 ''
build bullseye gcc 'libipt libmnl'
build trixie clang-19 'Zydis OpenCSD libmnl' WITHOUT='libipt capstone'
lacks libipt trace pt.data
lacks Capstone validate arm64.data
build trixie gcc 'Zydis Capstone libipt OpenCSD libmnl'
for test in trace_{pt,etm,captures}_test.py validate{,_arm64}_test.py; do
	with_program "$test"
done
finish
