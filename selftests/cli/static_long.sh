#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The file of make static, in a root that holds only /proc, /tmp and the programs to record:
# one of glibc 2.28 and a static one. The root is entered in a guest, by an ordinary user.
# timeout: 1200

if [[ -z ${GUEST_KERNEL-} ]]; then
	set -e
	make -s -C "$ROOT" static
	read -ra old < <("$ROOT/selftests/setup/sysroot" glibc-2.28)
	mkdir -p root/{lib64,proc}
	install -d -m 1777 root/tmp
	cp "$ROOT/user/build/static/pmu-user" root
	cc -O2 -static -o root/static "$ROOT/selftests/workloads/spin_for.c"
	cc -O2 "${old[@]}" -Wl,--dynamic-linker=/lib64/ld-linux-x86-64.so.2 -o root/old \
		"$ROOT/selftests/workloads/spin_for.c"
	sysroot=$(cc "${old[@]}" -print-sysroot)
	cp "$sysroot"/lib64/{ld-linux-x86-64.so.2,libc.so.6,libdl.so.2} root/lib64
	exec "$ROOT/selftests/qemu/run" --no-module --share . --timeout 0 "$0"
fi

# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"
cp -a root /tmp
cd /tmp/root || exit
mount -t proc proc proc

inside()
{
	env -i "$(command -v chroot)" --userspec 65534:65534 . "$@"
}

# records NAME PROGRAM ARGUMENT...: pmu-user, so called, writes /tmp/NAME.data.
records()
{
	local data=tmp/$1.data

	check "$1: it records" inside /pmu-user "${@:3}" -b -o "/$data" -- "$2" 300
	check "$1: every sample is true" pmu-user validate --symfs . "$data"
	check "$1: it exports" inside /pmu-user export --format bolt --binary "$2" \
		-o "/$data.bolt" "/$data"
	check "$1: with branches" grep -q '^B ' "$data.bolt"
}

check_match "the file is static" 'statically linked' "$(file pmu-user)"
check_match "the program's C library is 2.28" 'version 2\.28' "$(inside /lib64/libc.so.6)"
records inprocess /old record --recorder=inprocess
records ptrace /old record --recorder=ptrace
records wrap /old wrap -- perf record -e cycles:u
rm -r lib64
records alone /static record

check_status "validate fails" 2 inside /pmu-user validate /tmp/alone.data
check_match "and names what it lacks" 'needs Zydis' "$output"
insmod "$MODULE"
check "where it sees the module, it records with that" ./pmu-user record -e ext_lbr//u -b \
	-o tmp/module.data -- ./static 100
check_match "as the module's counters show" '"records": ?[1-9]' "$(pmu-user status --json)"
check_match "its own status names what it lacks" 'needs libmnl' "$(./pmu-user status 2>&1)"
finish
