#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The pmu-user of arm64 and that of this machine say the same of each other's recordings.
# timeout: 1800
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

guest=$("$ROOT/selftests/setup/arm64-root") || exit
check "pmu-user builds for arm64" make -s -C "$ROOT/user" ARCH=arm64

# same NAME PATTERN ARGUMENT...: both succeed, and print the same, in which is PATTERN.
same()
{
	check "$1" qemu-aarch64 -L "$guest" "$ROOT/user/build/arm64/pmu-user" "${@:3}"
	check_match "and has $2" "$2" "$output"
	check_equal "as on this machine" "$("$PMU_USER" "${@:3}" 2>&1)" "$output"
}

# read_all RECORDING BINARY REGISTER
read_all()
{
	same "dump of $1" "[ =]$3=" dump "$1"
	same "validate of $1" 'OK: [0-9]{3,} right' validate --symfs . "$1"
	for format in bolt profgen; do
		same "export of $1 for $format" '[0-9a-f]{3}' export --format $format --binary "$2" \
			-o - "$1"
	done
}

# Static, so that every file that they map is here.
cp "$ROOT/selftests/workloads/known_calls.c" .
cc -O2 -static -o x86 known_calls.c
aarch64-linux-gnu-gcc -O2 -static -mbranch-protection=standard -o arm64 known_calls.c
record=(pmu-user record --quiet --no-module -b -d -I -g -F 1000)
check "x86 records" "${record[@]}" -o x86.data -- ./x86 30000000
check "arm64 records" "$ROOT/selftests/qemu/run" --arch arm64 --share . -- \
	"${record[@]}" -o arm64.data -- ./arm64 3000000
read_all x86.data x86 r15
read_all arm64.data arm64 x29
finish
