#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# needs: fuzz/decode_fuzz fuzz/engine_fuzz fuzz/a64_fuzz
# A short seeded run of each fuzzer. FUZZ_SECONDS makes it that long, with a random seed;
# selftests/run then needs --patience. A finding is left in selftests/build/fuzz/.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

# fuzz NAME RUNS MAX-LENGTH
fuzz()
{
	local limit=(-seed=1 "-runs=$2")

	[[ -z ${FUZZ_SECONDS-} ]] || limit=("-max_total_time=$FUZZ_SECONDS")
	check "no finding in $1" "$BUILD/fuzz/$1_fuzz" "${limit[@]}" "-max_len=$3" -len_control=0 \
		"-artifact_prefix=$BUILD/fuzz/"
	grep -E '^#[0-9]+\s+DONE' <<<"$output" | diag
}

fuzz decode 100000 16
fuzz engine 15000 256
fuzz a64 30000 320
finish
