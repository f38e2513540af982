#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Random instructions of every row of the A64 engine: what they do, against QEMU, and what
# they are, against LLVM. A64_TRIALS is the number for each row.
# needs: arm64/judges
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

trials=${A64_TRIALS:-150}

# agrees CPU TRIALS [plant]: no row differs. The words that ran are left in CPU.words.
agrees()
{
	qemu-aarch64 -cpu "$1" "$BUILD/arm64/generated" "${@:2}" 2>"$1.words" >results
	grep -v '^ok' results | tail -n 50
	grep -q '^1\.\.' results && ! grep -q '^not ok' results
}

# named_alike WORDS: LLVM knows each word, by a name that its row gives.
named_alike()
{
	sed -E 's/^(..)(..)(..)(..).*/0x\4 0x\3 0x\2 0x\1/' "$1" |
		llvm-mc-19 --disassemble -triple=aarch64 -mattr=+v8.5a,+sve -M no-aliases 2>llvm.log |
		grep -v '^\s*\.text' | paste "$1" - | awk -F '\t' '
		{
			count = split($1, names, " ")
			for (i = 2; i <= count && index($3, names[i]) != 1; i++)
				;
			if (i > count && wrong++ < 20)
				print
		}
		END { exit wrong || !NR }'
}

newest=max,pauth-impdef=on,sve-default-vector-length=32
check "with SVE and signed pointers, $trials of each row agree" agrees $newest "$trials"
diag "$(grep instructions results)"
check "LLVM names each as its row does" named_alike $newest.words
check "with vectors of 512 bits" agrees a64fx $((trials / 5))
check "on the oldest CPU, which lacks some rows" agrees cortex-a53 $((trials / 5))
check_match "and those do not run" 'SKIP' "$(<results)"

check_status "a planted wrong flag fails" 1 agrees neoverse-n1 1 plant
check_match "and is named" 'nzcv .*the engine has' "$output"
echo "8b010000 sub" >wrong.words
check_status "and a planted wrong name" 1 named_alike wrong.words
finish
