#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make test-install ARCH=arm64: the README's commands on an arm64 machine, which is a guest
# with Debian's compiler and kernel headers. Under emulation it compiles for half an hour.
# timeout: 7200
# shellcheck disable=SC2317  # cached() calls the function

fetch_compiler()
{
	use_archive bookworm arm64
	unpack_root gcc make "linux-headers-$release"
	ln -s gcc root/usr/bin/cc
}

if [[ -z ${GUEST_KERNEL-} ]]; then
	set -e
	# shellcheck source=selftests/setup/common.sh
	. "$ROOT/selftests/setup/common.sh"
	release=$(<"$("$ROOT/selftests/setup/kernel" arm64-6.12)/release")
	cached kernels/arm64-6.12/compiler fetch_compiler
	git -C "$ROOT" archive -o "$PWD/source.tar" HEAD
	exec "$ROOT/selftests/qemu/run" --arch arm64 --no-module --overlay --cpus 1 --timeout 0 "$0"
fi

# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

# As if those packages were installed.
mount -t overlay -o "lowerdir=$KERNEL_DIR/compiler/root/usr:$(realpath /usr)" compiler /usr
mkdir -p "/lib/modules/$(uname -r)" /tmp/source
ln -s "/usr/src/linux-headers-$(uname -r)" "/lib/modules/$(uname -r)/build"
tar -xf source.tar -C /tmp/source
cd /tmp/source || exit

check "make" make -s
check "insmod" insmod pmu_ext.ko
check "the module validates" user/pmu-user validate
check "perf record -b" perf record -b -o perf.data -- sh -c 'gzip </bin/bash >/dev/null'
check "its recording validates" user/pmu-user validate perf.data
check "rmmod" timeout 60 sh -c 'until rmmod pmu_ext; do sleep 1; done'
check "pmu-user records without it" user/pmu-user record -b -- sh -c 'gzip </bin/bash >/dev/null'
check "and that recording validates" user/pmu-user validate perf.data
finish
