# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Part of ./kernel: builds Debian's Linux source with debug.config.

DEBUG_CONFIG=$ROOT/selftests/setup/debug.config

# Kconfig drops, in silence, an option whose dependencies are not met.
configure_debug_kernel()
{
	local lost

	make -s -C build KCONFIG_ALLCONFIG="$DEBUG_CONFIG" allnoconfig
	lost=$(grep '^CONFIG_' "$DEBUG_CONFIG" | grep -vxFf build/.config) || return 0
	die "the debug kernel would lack: $lost"
}

is_built()
{
	[[ -e $1/vmlinuz ]] && cmp -s "$DEBUG_CONFIG" "$1/built.config"
}

# Not through cached(), so that a build that was cut short, or whose configuration has
# changed, goes on from where it is.
build_debug_kernel()
(
	local entry=$CACHE/kernels/debug tools

	! is_built "$entry" || exit 0
	mkdir -p "$entry/boot"
	cd "$entry" || exit
	exec >&2 9>"$entry.lock"
	flock 9
	! is_built . || exit 0
	unset MAKEFLAGS MFLAGS MAKELEVEL
	note "Building the debug kernel, once; this takes about 20 CPU minutes"
	if [[ ! -d build ]]; then
		tools=$("$ROOT/selftests/setup/linux-tools")
		mkdir -p unpacking
		tar -xf "$tools/linux.tar.xz" -C unpacking --strip-components 1 \
			--exclude '*/drivers/gpu/drm/amd/include' --exclude '*/Documentation/devicetree'
		mv unpacking build
	fi
	configure_debug_kernel
	make -s -C build -j"${JOBS:-$(nproc)}" bzImage modules
	make -s -C build kernelrelease >release
	cp build/vmlinux vmlinux
	cp build/arch/x86/boot/bzImage vmlinuz
	rm -rf modules
	cp "$DEBUG_CONFIG" built.config
)
