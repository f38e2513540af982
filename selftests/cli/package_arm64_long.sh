#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# pmu-user's packages and its static file, cross-built from the tarball and run in an arm64 guest.
# timeout: 1800

if [[ -n ${GUEST_KERNEL-} ]]; then
	set -e
	for program in {deb,rpm}/usr/bin/pmu-user ./static; do
		"$program" record -q -b -o "/tmp/${program//\//}.data" -- gzip -c /bin/bash >/dev/null
		deb/usr/bin/pmu-user validate "/tmp/${program//\//}.data" | tail -n 1
	done
	exit
fi

# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

version=$("$PMU_USER" --version | sed -n '1s/^pmu-user //p')
make -s -C "$ROOT" dist >/dev/null
tar -xf "$ROOT/user/build/dist/pmu-ext-$version.tar.gz"
make=(make -s -C "pmu-ext-$version")
built=pmu-ext-$version/user/build/arm64

check_status "x86's kernel headers are refused" 2 \
	"${make[@]}" ARCH=arm64 KDIR="$("$ROOT/selftests/setup/kernel" 6.12)/build"
check_match "with the reason" "are not arm64's" "$output"

check "make deb" "${make[@]}" deb ARCH=arm64
check "lintian has no error and no warning" lintian --fail-on error,warning "$built"/deb/*.changes
check_match "deb: pmu-user depends on its libraries" 'libc6 .*libcapstone' \
	"$(dpkg-deb -f "$built"/deb/pmu-user_*_arm64.deb Depends)"
dpkg -x "$built"/deb/pmu-user_*_arm64.deb deb

check "make rpm" "${make[@]}" rpm ARCH=arm64
mkdir rpm
rpm2cpio "$built"/rpm/pmu-user-*.aarch64.rpm | cpio --quiet -idD rpm

check "make static, told only the compiler" "${make[@]}" static CC=aarch64-linux-gnu-gcc
cp "$built/static/pmu-user" static
check_match "gives a static file for arm64" 'aarch64.*statically linked' "$(file static)"
check_equal "and nothing lies where a native build would" "" \
	"$(find "$built"/../{,../}{pmu-user,user,static,deb,rpm} 2>/dev/null)"

check "each runs in a guest" "$ROOT/selftests/qemu/run" --arch arm64 --no-module -- bash "$0"
check_equal "and records true samples" 3 "$(grep -c '^OK: [1-9]' <<<"$output")"
finish
