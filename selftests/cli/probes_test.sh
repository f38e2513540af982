#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module's build goes by what the headers have, and not by their version.
# timeout: 600
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

mkdir tree
tar -c -C "$ROOT" --exclude '*.o' --exclude '.*' --exclude probed.h Kbuild arch kmod uapi |
	tar -x -C tree
probed=tree/kmod/compat/probed.h

# build HEADERS [VARIABLE...]: the probes, and the file that depends most on them.
build()
{
	make -s -C "$1" M="$SCRATCH/tree" KCFLAGS=-Werror "${@:2}" kmod/tick.o
}

# renumber KERNEL AS ANSWERS: in one tree, so that old answers must not be kept either.
renumber()
{
	local real

	real=$("$ROOT/selftests/setup/module" "$1")
	headers=$("$ROOT/selftests/setup/renumbered" "$1" "$2" "as-$2")
	check "the headers of $1 build as $2" build "$headers"
	check_match "kbuild takes them for $2" "Linux $2\\.0 " "$(head -n 1 $probed)"
	check_equal "the answers are those of $1" "$(sed 1d "$real/kmod/compat/probed.h")" \
		"$(sed 1d $probed)"
	check_equal "as its source has it" "$3" \
		"$(sed -nE 's/.*_HAS_((CONTEXT_PMU|DYN_SIZE) .)/\1/p' $probed | paste -sd ' ')"
	check_equal "and so is the code" "$(cd "$real" && objdump -d kmod/tick.o)" \
		"$(cd tree && objdump -d kmod/tick.o)"
}

renumber 6.12 5.14 'CONTEXT_PMU 0 DYN_SIZE 1'
renumber 6.1 6.12 'CONTEXT_PMU 1 DYN_SIZE 0'

# broken COMPILER MESSAGE
broken()
{
	check_status "a compiler that is always $1 stops the probes" 1 \
		sh tree/kmod/compat/probe.sh 6.1 tree/kmod/compat/probes.c "$1"
	check_match "and is named" "pmu_ext: $1 $2" "$output"
}

broken true 'accepts a probe that is wrong'
broken false 'cannot compile'

sed -i 's/get_user_pages_fast_only/an_older_name/' as-6.12/*-common/include/linux/mm.h
check_status "headers that lack too much stop the build" 2 build "$headers"
check_match "with the reason" 'needs what Linux 5.10 has' "$output"
check "and leave no answers behind" test ! -e $probed
finish
