#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the commands of the guide to profiling the kernel. A guest with KASLR and retpolines
# records, and this machine makes the profiles, with Debian's vmlinux.
# timeout: 1800
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"
# shellcheck source=selftests/lib/guide.sh
. "$ROOT/selftests/lib/guide.sh"

PATH=$(llvm-config-19 --bindir):$PATH
FILE_LOAD='shmem_file_read_iter|shmem_rename2|vfs_rename'

# hottest PROFILE COUNT
hottest()
{
	llvm-profdata show --sample --hot-func-list "$1" |
		awk '/^ *[0-9]+ \(/ { print $NF }' | head -n "$2"
}

# has_functions NAME PROFILE FUNCTION...: all are among the 20 hottest.
has_functions()
{
	local top

	top=$(hottest "$2" 20)
	check_equal "$1" "" "$(printf '%s\n' "${@:3}" | grep -vxF "$top")"
	diag "${top//$'\n'/ }"
}

check "Debian's vmlinux is fetched" "$ROOT/selftests/setup/vmlinux" 6.12
ln -s "${output##*$'\n'}" vmlinux

# The two recordings have different loads, so that each shows in the profiles.
{
	# shellcheck disable=SC2016 # for the guest to expand
	echo 'results=$PWD; cd /tmp; ln -s "$results/load"'
	block kernel-enable
	echo "export LOAD=network"
	block kernel-record
	echo "export LOAD=file"
	block kernel-record-with-perf
	cat <<-'END'
		cp -r kernel.data kcore.data /proc/kallsyms "$results"
		mount -t securityfs securityfs /sys/kernel/security
		echo confidentiality >/sys/kernel/security/lockdown
		for command in status 'record -j any,k true' 'validate kernel.data'; do
			pmu-user $command || echo "$command: status $?"
		done >"$results/locked" 2>&1
	END
} >in-guest
# shellcheck disable=SC2016
printf '#!/bin/sh\nexec %s 3000 $LOAD\n' "$BUILD/workloads/kernel_load" >load
chmod +x load
check "the guest records and validates" \
	"$ROOT/selftests/qemu/run" --vendor intel --timeout 1200 --share . -- bash -e in-guest
diag "$output"
check_match "kernel windows were on" 'kernel branches +on' "$output"
check_match "the entries were checked" '^source +[0-9]{4,} +0 +[0-9]{1,2} ' "$output"
check_equal "the kernel was not where it was linked" "" "$(grep '^ffffffff81000000 T _text' kallsyms)"
for text in "kernel branches +forbidden by the kernel's lockdown" 'record .*: status 2' \
	    "record: whatever kernel_windows says, .* lockdown" 'validate .*: status 4' \
	    'kernel code is not checked: .*/proc/kcore, .* lockdown'; do
	check_match "under lockdown: $text" "$text" "$(<locked)"
done

check "perf's copy of the code validates its recording here" \
	pmu-user validate --min-checked 90 kcore.data
check "also if its data file is named" pmu-user validate --min-checked 90 kcore.data/data
check_status "without such a copy nothing is checked" 4 pmu-user validate kernel.data
check_match "and it says why" 'kernel code is not checked: it was recorded on another' "$output"
python3 - <<'PYTHON'
from pathlib import Path
from validation import entry_words, middle_sample, plant
import shutil
data = Path(shutil.copytree("kcore.data", "planted.data")) / "data"
sample = middle_sample(data, "branches", 8)
source, target = entry_words(sample, 4)
plant(data, sample, [source, target], [target, source]).replace(data)
PYTHON
check_status "an entry that is turned round fails against the copy" 1 pmu-user validate planted.data

check "llvm-profgen reads the recording through perf" bash -ec "$(block kernel-convert)"
diag "$output"
has_functions "the hottest functions are those of TCP" kernel.prof \
	tcp_v4_rcv __tcp_transmit_skb tcp_ack
check_equal "and none is of the other load" "" "$(hottest kernel.prof 5000 | grep -Ex "$FILE_LOAD")"

check "it reads what export makes of both" bash -ec "$(block kernel-export)"
diag "$output"
has_functions "that profile has TCP" merged.prof __tcp_transmit_skb tcp_ack
check_match "and the file load" "^($FILE_LOAD)\$" "$(hottest merged.prof 100)"
check_equal "and all that the first has" "" \
	"$(comm -23 <(hottest kernel.prof 50 | sort) <(hottest merged.prof 5000 | sort))"

check_status "BOLT's format takes no kernel" 2 \
	pmu-user export --format bolt --binary vmlinux -o unused kernel.data
check_match "and it says so" 'only --format profgen' "$output"
finish
