#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Debian and RPM packages, built from the tarball. make test-install installs the former.
# timeout: 1800
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

version=$("$PMU_USER" --version | sed -n '1s/^pmu-user //p')
make -s -C "$ROOT" dist >/dev/null
tar -xf "$ROOT/user/build/dist/pmu-ext-$version.tar.gz"
built=$SCRATCH/pmu-ext-$version/user/build

# holds KIND: what both kinds of package must hold, unpacked into that directory.
holds()
{
	check_equal "$1: pmu-user has every library" "$("$PMU_USER" --version)" \
		"$("$1/usr/bin/pmu-user" --version)"
	check "$1: the man page, completion, headers and manual" ls \
		"$1"/usr/share/{man/man1/pmu-user.1*,bash-completion/completions/pmu-user} \
		"$1"/usr/{include/pmu_ext/pmu_ext.h,share/doc/pmu-user*/Documentation/index.rst}
	check "$1: DKMS knows the version" grep -Fx "PACKAGE_VERSION=\"$version\"" \
		"$1/usr/src/pmu-ext-$version/dkms.conf"
}

check "make deb" make -s -C "pmu-ext-$version" deb
check "lintian has no error and no warning" lintian --fail-on error,warning "$built"/deb/*.changes
check "the source package has the tarball of make dist" \
	cmp "$built"/dist/*.tar.gz "$built"/deb/*.orig.tar.gz
for deb in "$built"/deb/*.deb; do dpkg -x "$deb" deb; done
holds deb
check_match "deb: pmu-user depends on its libraries" libzydis \
	"$(dpkg-deb -f "$built"/deb/pmu-user_*.deb Depends)"

check "make rpm" make -s -C "pmu-ext-$version" rpm
mkdir rpm
for rpm in "$built"/rpm/*.{noarch,x86_64}.rpm; do rpm2cpio "$rpm" | cpio --quiet -idD rpm; done
holds rpm
check_match "rpm: pmu-user depends on its libraries" libZydis \
	"$(rpm -qp --requires "$built"/rpm/pmu-user-*.rpm)"
check "both hold the same source of the module" diff -r {deb,rpm}/usr/src

# By the command that DKMS would run, for a kernel such as RHEL 9's.
# shellcheck disable=SC2034 # for dkms.conf
kernel_source_dir=$("$ROOT/selftests/setup/renumbered" 6.12 5.14 headers) dkms_tree=$SCRATCH
# shellcheck source=/dev/null
. "deb/usr/src/pmu-ext-$version/dkms.conf"
mkdir -p "pmu-ext/$version"
mv "deb/usr/src/pmu-ext-$version" "pmu-ext/$version/build"
check_match "DKMS does not pass over 5.14" "$BUILD_EXCLUSIVE_KERNEL" 5.14.0-503.el9.x86_64
check_equal "on arm64 it passes over 5.15, but not 6.1" 6.1.0-59-arm64 "$(
	# shellcheck source=/dev/null
	arch=aarch64 . "pmu-ext/$version/build/dkms.conf"
	printf '%s\n' 5.15.0-91-generic 6.1.0-59-arm64 | grep -E "$BUILD_EXCLUSIVE_KERNEL")"
check "that source builds for a 6.12 that calls itself 5.14" sh -c "${MAKE[0]}"
check_match "into a module for it" '^5\.14\.0 ' \
	"$(/sbin/modinfo -F vermagic "pmu-ext/$version/build/pmu_ext.ko")"
finish
