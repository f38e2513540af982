#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make test-install: a fresh clone of HEAD is installed in a guest, used and removed: by make
# install, with root and without, and as Debian packages that upgrade those of 1.0.0.
#
# Under emulation DKMS compiles for ten minutes. So it is given a module that was built on
# the host for 1.0.0, and with PMU_EXT_PREBUILT=1 for this version too.
# timeout: 7200
# shellcheck disable=SC2317  # check() and cached() call the functions

RELEASED=3f24f3f

build_released()
{
	git -C "$ROOT" archive "$RELEASED" | tar -x
	make -s -j"$(nproc)" KDIR="$headers" all
	user/debian/build packages
}

if [[ -z ${GUEST_KERNEL-} ]]; then
	set -e
	# shellcheck source=selftests/setup/common.sh
	. "$ROOT/selftests/setup/common.sh"
	headers=$("$ROOT/selftests/setup/kernel" 6.12)/build
	cached "kernels/6.12/$RELEASED" build_released
	chmod 755 .
	git clone -q "file://$ROOT" clone
	make -s -j"$(nproc)" -C clone KDIR="$headers" all
	make -s -C clone deb >deb.log 2>&1 || { cat deb.log && false; }
	mkdir new
	cp clone/pmu_ext.ko clone/user/build/deb/*.deb new
	use_archive bookworm
	apt-get -qq download dkms lsb-release
	exec "$ROOT/selftests/qemu/run" --kernel 6.12 --no-module --overlay --share . \
		--timeout 0 "$0"
fi

# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"
PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

as_user()
{
	"$ROOT/selftests/qemu/bin/as-user" "$@"
}

traces()
{
	find /usr/local/{bin,include,share/man,share/bash-completion} /lib/modules/ /var/lib/dkms \
		-name 'pmu[-_]*' 2>/dev/null
	ls -d /usr/{bin,include,src,share,share/{doc,man/man1,bash-completion/completions}}/pmu[-_]* \
		2>/dev/null
	modprobe -n pmu_ext 2>/dev/null && echo "modprobe finds pmu_ext"
}

# alone HOW PROGRAM: as an ordinary user, while the module is not loaded.
alone()
{
	check "$1: it records without the module" as_user "$2" record -b -o /tmp/alone.data -- \
		sh -c 'gzip </bin/bash >/dev/null'
	check "$1: and what it records is true" "$2" validate /tmp/alone.data
}

# prebuilt VERSION MODULE: has DKMS copy that in place of compiling.
prebuilt()
{
	echo "MAKE[0]=\"cp $2 .\"" >"/etc/dkms/pmu-ext-$1.conf"
}

# use HOW PROGRAM
use()
{
	hash -r
	check_equal "$1: pmu-user is on the path" "$2" "$(command -v pmu-user)"
	alone "$1" "$2"
	check "$1: modprobe" modprobe pmu_ext
	check_equal "$1: the module is of this version" "$version" "$(</sys/module/pmu_ext/version)"
	check "$1: perf record -b" perf record -b -o /tmp/perf.data -- \
		sh -c 'gzip </bin/bash >/dev/null'
	check "$1: validate the recording" pmu-user validate /tmp/perf.data
	check "$1: validate the module" pmu-user validate
	check "$1: unload" timeout 60 sh -c 'until modprobe -r pmu_ext; do sleep 1; done'
}

# passed_over RELEASE SETTING...
passed_over()
{
	mkdir -p "/tmp/$1/include"
	printf '%s\n' "${@:2}" >"/tmp/$1/.config"
	check_match "DKMS passes over Linux $1" BUILD_EXCLUSIVE \
		"$(dkms build "pmu-ext/$(modinfo -F version pmu_ext)" -k "$1" \
			--kernelsourcedir "/tmp/$1" 2>&1)"
}

# As on a machine that has its kernel's headers installed.
mkdir -p "/lib/modules/$(uname -r)"
ln -s "$KERNEL_DIR/build" "/lib/modules/$(uname -r)/build"
touch "/lib/modules/$(uname -r)"/modules.{order,builtin,builtin.modinfo}
version=$(modinfo -F version new/pmu_ext.ko)
check_equal "nothing is installed at first" "" "$(traces)"

check "make install" make -s -C clone KDIR="$KERNEL_DIR/build" install
use "make install" /usr/local/bin/pmu-user
check_match "what is installed can be seen" 'pmu_ext\.ko' "$(traces)"
check "make uninstall" make -s -C clone uninstall
check_equal "make uninstall leaves nothing" "" "$(traces)"

check "make install by an ordinary user" as_user make -s -C clone install PREFIX=/tmp/local
check_match "says that it left the module out" 'module was not installed: .*root' "$output"
check_equal "and keeps to its PREFIX" "" "$(traces)"
rm -rf clone
alone "with the clone deleted" /tmp/local/bin/pmu-user

check "dkms installs" dpkg --no-triggers -i ./*.deb
prebuilt 1.0.0 "$KERNEL_DIR/$RELEASED/pmu_ext.ko"
[[ -z ${PMU_EXT_PREBUILT-} ]] || prebuilt "$version" "$PWD/new/pmu_ext.ko"
check "the packages of 1.0.0 install" dpkg --no-triggers -i "$KERNEL_DIR/$RELEASED"/packages/*.deb
check_match "with their module" '^pmu-ext/1\.0\.0, .*: installed' "$(dkms status)"
check "1.0.0 records" sh -c 'modprobe pmu_ext && pmu-user record -b -o /tmp/old.data -- \
	gzip -c /bin/bash >/dev/null && until modprobe -r pmu_ext; do sleep 1; done'

check "the packages upgrade them" dpkg --no-triggers -i new/*.deb
diag "$output"
check_equal "DKMS has this version alone" "pmu-ext/$version, $(uname -r), x86_64: installed" \
	"$(dkms status)"
check_equal "and no other source is left" "/usr/src/pmu-ext-$version" "$(echo /usr/src/pmu-ext*)"
check "what 1.0.0 recorded is still read" pmu-user validate /tmp/old.data
check_equal "DKMS has signed the module with the key that the manual says to enrol" \
	"$(openssl x509 -inform DER -in /var/lib/dkms/mok.pub -noout -serial)" \
	"serial=$(modinfo -F sig_key pmu_ext | tr -d :)"
passed_over 5.4.0 CONFIG_PERF_EVENTS=y
passed_over 6.12.0-rt CONFIG_PERF_EVENTS=y CONFIG_PREEMPT_RT=y
use packages /usr/bin/pmu-user
check "the packages are purged" dpkg --no-triggers --purge pmu-ext-dkms pmu-user
check_equal "they leave nothing" "" "$(traces)"
finish
