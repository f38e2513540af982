#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Usage: probe.sh RELEASE PROBES.c COMPILER [FLAG...]
#
# Prints a header with the answers to the probes. Reading the kernel's headers is what
# takes time, so all probes are compiled together. Those with an error on their line are
# left out of the next round, until the rest compiles: two rounds, as a rule.
set -eu
export LC_ALL=C

release=$1 probes=$2
shift 2
lacking=

stop()
{
	printf '%s\n' "$@" >&2
	exit 1
}

# names [SED-ADDRESS]: the probes on those lines.
names()
{
	sed -n "${1-}s/^PROBE(\([A-Z0-9_]*\),.*/\1/p" "$probes"
}

has()
{
	case " $lacking " in *" -DLACKS_$1 "*) return 1 ;; esac
}

# shellcheck disable=SC2086 # one word for each flag
until log=$("$@" -Wno-error -fdiagnostics-color=never -fsyntax-only $lacking "$probes" 2>&1); do
	before=$lacking
	for line in $(printf '%s\n' "$log" |
		      sed -n "s/.*${probes##*/}:\([0-9]*\):[0-9]*: error: .*/\1/p"); do
		for name in $(names "$line"); do
			! has "$name" || lacking="$lacking -DLACKS_$name"
		done
	done
	if [ "$lacking" = "$before" ] || ! has TRUTH; then
		stop "$log" "pmu_ext: $1 cannot compile against the headers of Linux $release"
	fi
done

! has NONSENSE || stop "pmu_ext: $1 accepts a probe that is wrong on every kernel"
has FAST_ONLY_GUP || stop "pmu_ext needs what Linux 5.10 has, and $release lacks it"

echo "/* What the headers of Linux $release have; written by probe.sh. */"
for name in $(names); do
	if has "$name"; then answer=1; else answer=0; fi
	echo "#define COMPAT_HAS_$name $answer"
done
