#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make, install, uninstall, deb and clean, in a copy of the tree. Nothing is loaded.
# timeout: 900
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

kernel=$("$ROOT/selftests/setup/kernel" 6.12)
release=$(<"$kernel/release")
stage="$SCRATCH/stage dir"
options=(-s -C tree KDIR="$kernel/build" DESTDIR="$stage" PREFIX=/opt/p)

files_in()
{
	find "$1" -type f -printf '%P\n' | sort
}

# With its times kept, pmu-user is not compiled again.
mkdir -p tree/selftests
cp -a "$ROOT"/{Makefile,Kbuild,README.md,Documentation,arch,kmod,uapi,user} tree
cp -a "$ROOT"/selftests/{Makefile,setup} tree/selftests

check_status "make without headers fails" 2 make -s -C tree KDIR=/nowhere
check_match "and says what to install" 'Install linux-headers' "$output"

# unsupported SETTING REGEX
unsupported()
{
	check_status "a kernel with $1 is refused" 2 make "${options[@]}" "$1" module
	check_match "with the reason" "pmu_ext $2" "$output"
}

unsupported CONFIG_X86_64= 'runs on x86-64 only'
unsupported CONFIG_PERF_EVENTS= 'needs a kernel with CONFIG_PERF_EVENTS'
unsupported CONFIG_PREEMPT_RT=y 'does not run on PREEMPT_RT'

check "make install" make "${options[@]}" install
check_equal "it honours DESTDIR and PREFIX" "lib/modules/$release/updates/pmu_ext.ko
opt/p/bin/pmu-user
opt/p/share/bash-completion/completions/pmu-user
opt/p/share/man/man1/pmu-user.1" "$(files_in "$stage" | grep -v '^opt/p/include/pmu_ext/')"
check_match "the module is for KDIR's kernel" "^${release//+/.} " \
	"$(/sbin/modinfo -F vermagic tree/pmu_ext.ko)"
check "the installed headers compile" cc -fsyntax-only -x c "$stage"/opt/p/include/pmu_ext/*
check "make uninstall" make "${options[@]}" uninstall
check_equal "it leaves no file" "" "$(files_in "$stage")"

check "make deb" make -s -C tree deb
for deb in tree/user/build/deb/*.deb; do dpkg -x "$deb" unpacked; done
check "the packaged pmu-user runs" unpacked/usr/bin/pmu-user --version
check "with its man page and completion" ls unpacked/usr/share/man/man1/pmu-user.1.gz \
	unpacked/usr/share/bash-completion/completions/pmu-user
check_match "and depends on its libraries" libzydis \
	"$(dpkg-deb -f tree/user/build/deb/pmu-user_*.deb Depends)"

check "make clean" make -s -C tree clean
check_equal "it leaves nothing built" "" \
	"$(files_in tree | grep -E '\.(k?o|d|cmd|deb|mod|order|symvers)$|^user/pmu-user$')"
check_equal "the DKMS package holds the module's sources, and no more" \
	"$(files_in tree | grep -E '^(Kbuild|arch|kmod|uapi)' | sed 's|kmod/dkms|dkms|' | sort)" \
	"$(files_in unpacked/usr/src/pmu-ext-*)"
finish
