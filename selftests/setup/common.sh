# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the set-up scripts: the cache, and Debian packages unpacked into it.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# Outside the checkout, since kbuild's clean deletes every .ko below that.
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/pmu_ext
export ROOT CACHE

note()
{
	echo "$*" >&2
}

die()
{
	note "${0##*/}: $*"
	exit 2
}

# cached ENTRY COMMAND...: runs COMMAND in the new directory $CACHE/ENTRY, unless
# it once succeeded there. Other checkouts that want the entry wait for it.
cached()
{
	local entry=$CACHE/$1

	shift
	[[ ! -e $entry/.complete ]] || return 0
	mkdir -p "${entry%/*}"
	(
		flock 9
		[[ ! -e $entry/.complete ]] || exit 0
		rm -rf "$entry"
		mkdir "$entry"
		cd "$entry" || exit
		"$@" >&2 9>&-
		touch "$entry/.complete"
	) 9>"$entry.lock"
}

# mirror debian|debian-security: prints where this machine's apt finds that archive.
mirror()
{
	if [[ -n ${DEBIAN_MIRROR-} ]]; then
		echo "$DEBIAN_MIRROR/$1"
		return
	fi
	# shellcheck disable=SC2016 # apt's own notation
	env -u APT_CONFIG apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		'Component: main' | grep -E "/$1(\.list)?/?\$" | sed -n 1p | grep . ||
		die "apt knows no $1 archive: set DEBIAN_MIRROR to a URL with $1/ below it"
}

# use_archive SUITE [ARCHITECTURE]: points apt, in this process only, at private package
# lists for a Debian release. It needs no privilege and leaves the host's apt state alone.
use_archive()
{
	local suite=$1 state=$CACHE/apt/$1${2:+-$2}
	local keyring=${DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}
	local main security

	main=$(mirror debian)
	security=$(mirror debian-security)
	[[ -r $keyring ]] || die "$keyring is missing: install debian-archive-keyring"
	mkdir -p "$state"/{lists/partial,cache/archives/partial,empty}
	touch "$state/status"
	export APT_CONFIG=$state/apt.conf
	(
		flock 9
		# Lists older than an hour may name packages that the archive has dropped.
		[[ -z $(find "$state" -maxdepth 1 -name updated -mmin -60) ]] || exit 0
		{
			echo "$main $suite"
			echo "$security $suite-security"
			[[ $suite != trixie ]] || echo "$main $suite-backports"
		} | sed "s|.*|deb [signed-by=$keyring] & main|" >"$state/sources.list"
		cat >"$APT_CONFIG" <<-END
			Dir::State "$state";
			Dir::State::status "$state/status";
			Dir::Cache "$state/cache";
			Dir::Etc::SourceList "$state/sources.list";
			Dir::Etc::SourceParts "$state/empty";
			Dir::Etc::PreferencesParts "$state/empty";
			APT::Architecture "${2:-amd64}";
			APT::Architectures { "${2:-amd64}"; };
			APT::Sandbox::User "$(id -un)";
			Acquire::Languages "none";
			Acquire::Retries "3";
		END
		apt-get -qq --error-on=any update >&2 || die "cannot read Debian's $suite archive"
		touch "$state/updated"
	) 9>"$state.lock"
}

# depends_on PACKAGE PATTERN: prints the package's dependencies that match.
depends_on()
{
	apt-cache depends --important "$1" | awk '/Depends:/ { print $2 }' | grep -E "$2"
}

# packages_for [OPTION...] PACKAGE: prints it and all that it needs, each with its version.
packages_for()
{
	apt-get -s --no-install-recommends install "$@" |
		sed -n 's/^Inst \([^ ]*\) (\([^ ]*\) .*/\1=\2/p'
}

# unpack DIRECTORY PACKAGE...: downloads packages and unpacks them, running no script.
unpack()
{
	local into=$1 deb

	shift
	apt-get -qq download "$@"
	for deb in ./*.deb; do
		dpkg -x "$deb" "$into"
		rm "$deb"
	done
}

# unpack_root [OPTION...] PACKAGE...: unpacks them into ./root with all that they need.
unpack_root()
{
	local packages

	mapfile -t packages < <(packages_for "$@")
	unpack root "${packages[@]}"
	relocate_links root
}

# relocate_links DIRECTORY: makes the absolute links below it point into ./root.
relocate_links()
{
	local link

	for link in lib lib64; do
		[[ -e root/$link || -L root/$link ]] || ln -s "usr/$link" root
	done
	find "$1" -lname '/*' | while read -r link; do
		ln -sfn "$PWD/root$(readlink "$link")" "$link"
	done
}

# launcher FILE PROGRAM [ARGUMENT...]: writes a script that runs a program of ./root with
# the libraries there.
launcher()
{
	local libraries=$PWD/root/usr/lib/x86_64-linux-gnu

	install -D /dev/stdin "$1" <<-END
		#!/bin/sh
		exec '$libraries/ld-linux-x86-64.so.2' --library-path '$libraries' \\
			'$PWD/root$2' $(for word in "${@:3}"; do printf "'%s' " "$word"; done)"\$@"
	END
}
