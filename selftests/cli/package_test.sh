#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make, install, uninstall, dist and clean, in a copy of the tree. Nothing is loaded.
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
cp -a "$ROOT"/{.ci,.clang-*,.gitignore,.ruff.toml,[A-Z]*,arch,kmod,uapi,user} tree
cp -a "$ROOT"/selftests/{Makefile,setup} tree/selftests

check_status "make without headers fails" 2 make -s -C tree KDIR=/nowhere
check_match "and says what to install" 'Install linux-headers' "$output"

# unsupported SETTING REGEX
unsupported()
{
	check_status "a kernel with $1 is refused" 2 make "${options[@]}" "$1" module
	check_match "with the reason" "pmu_ext $2" "$output"
}

unsupported CONFIG_X86_64= 'runs on x86-64 and little-endian arm64 only'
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

# With no headers for this machine's kernel, as the stand-in for uname claims.
install -D /dev/stdin bin/uname <<<$'#!/bin/sh\necho none'
# shellcheck disable=SC2088 # the tilde is make's to expand
check "make install without headers" env PATH="$SCRATCH/bin:$PATH" HOME="$SCRATCH/home" \
	make -s -C tree install PREFIX='~/.local'
check_match "says that it left the module out" 'module was not installed: .* no kernel headers' \
	"$output"
check "and installs pmu-user" home/.local/bin/pmu-user --version
version=$(sed -n '1s/^pmu-user //p' <<<"$output")
check_status "headers that were named must exist" 2 make "${options[@]}" KDIR=/nowhere install

check "make dist" make -s -C tree dist
tarball=tree/user/build/dist/pmu-ext-$version.tar.gz
cp "$tarball" first.tar.gz
check "make dist again" make -s -C tree dist
check "gives the same bytes" cmp first.tar.gz "$tarball"
check "make install-dkms" make -s -C tree install-dkms DESTDIR=staged
mv tree/staged .

check "make clean" make -s -C tree clean
check_equal "it leaves nothing built" "" \
	"$(files_in tree | grep -E '\.(k?o|d|cmd|gz|mod|order|symvers)$|^user/pmu-user$|probed')"
tar -xf first.tar.gz
check_equal "the tarball holds the sources and a spec, and no more" \
	"$( (files_in tree && echo pmu-ext.spec) | sort)" "$(files_in "pmu-ext-$version")"
check_equal "DKMS gets the module's sources, and no more" \
	"$(files_in tree | grep -E '^(Kbuild|arch|kmod|uapi)' | sed 's|kmod/dkms|dkms|' | sort)" \
	"$(files_in "staged/usr/src/pmu-ext-$version")"
finish
