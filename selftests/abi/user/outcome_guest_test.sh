#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A recording with the module does not end quietly with nothing in it, and tells builds
# apart. cli/record/outcome_test.sh has the recorders that need no module.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

record=(pmu-user record --quiet -b -e ext_lbr//u)
workloads=$BUILD/workloads
legacy=i386
[[ ${GUEST_ARCH-} != arm64 ]] || legacy=arm32

# shellcheck disable=SC2016
"${record[@]}" -c 1000000000000 -- sh -c 'sleep 60 & echo $! >pid' 2>warnings
check_match "a recording without samples says why" 'no samples' "$(<warnings)"
check_match "a daemon is named" "\[$(<pid)\]: outlived the command" "$(<warnings)"
kill "$(<pid)"

# shellcheck disable=SC2016
check "32-bit code is recorded" "${record[@]}" -F 1000 -- \
	sh -c 'for i in 1 2 3 4; do "$0"; done' "$workloads/$legacy"
check_match "and is said to give nothing" 'warning: ((i386|arm32)\[.*stacks are empty|no samples)' "$output"

if [[ $GUEST_KERNEL == 5.10 ]]; then
	skip "two builds under one name" "this kernel puts no build ids in its records"
	finish
fi

# Neither build lasts until its mapping is read from the ring.
# shellcheck disable=SC2016
"${record[@]}" -- sh -c 'for build; do cp $build program; ./program 20; done; rm program' sh \
	"$workloads"/{spin_for,known_calls} >/dev/null
check_equal "two builds under one name have a build id each" 2 \
	"$(pmu-user dump --json | jq -r 'select(.kind == "MMAP2" and (.filename | endswith("/program")))
		| .build_id // empty' | sort -u | wc -l)"
finish
