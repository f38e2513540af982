#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Ten recordings of a counting loop in each of the usual ways. llvm-profgen and perf2bolt must
# find main() in every one: a sample without branches in the wrong place empties a profile.
# timeout: 1800
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

ROUNDS=10
PATH=$(llvm-config-19 --bindir):$PATH

cat >count.c <<'END'
#include <stdlib.h>
int main(int argc, char **argv)
{
	for (volatile long left = atol(argv[1]); left; left--)
		;
}
END
clang -O2 -g -Wl,--emit-relocs -o count count.c || exit

cat >record <<'END'
for round in $(seq "$1"); do
	perf record -q -N --no-bpf-event -b -o "perf-b.$round" ./count 3000000 &&
	perf record -q -N --no-bpf-event -j any,u -o "perf-j.$round" ./count 3000000 &&
	pmu-user record -q -b -o "module.$round" ./count 3000000 || exit
done
END
check "the guest records" "$ROOT/selftests/qemu/run" --timeout 1500 --share . -- bash record $ROUNDS
# The shell's stacks come first, and must not excuse the loop from having one.
for round in $(seq $ROUNDS); do
	pmu-user record -q --no-module -b -o "no-module.$round" -- sh -c './count 200000000; true'
done

profgen_finds_main()
{
	llvm-profgen --binary count --perfdata "$1" --format text --output "$1.profile" &&
		grep -E '^main:[1-9]' "$1.profile"
}

bolt_finds_main()
{
	perf2bolt count -p "$1" -o "$1.fdata" && grep -E '^1 main .* [1-9][0-9]+$' "$1.fdata"
}

for kind in perf-b perf-j module no-module; do
	for round in $(seq $ROUNDS); do
		check "llvm-profgen: $kind.$round" profgen_finds_main "$kind.$round"
		check "perf2bolt: $kind.$round" bolt_finds_main "$kind.$round"
	done
done
finish
