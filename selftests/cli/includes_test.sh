#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The check of includes, with the project's own table, against planted faults.
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

table=$ROOT/selftests/lib/includes.txt

# verdict NAME FINDING FILE:INCLUDE...: checks a tree made of those includes alone.
verdict()
{
	local edge file included

	cd "$(mktemp -dp "$SCRATCH")" || exit
	mkdir -p selftests uapi kmod/lib/{branch,access} arch/x86/lib user/lib/{util,judge,new}
	touch {selftests,uapi,kmod,kmod/lib/{.,branch,access},arch/x86/lib,user/lib/judge}/a.h
	for edge in "${@:3}"; do
		IFS=: read -r file included <<<"$edge"
		echo "#include $included" >>"$file"
	done
	check_status "$1" $((${#2} > 0)) "$ROOT/selftests/tools/check-includes" "$table" \
		{uapi,kmod,kmod/lib,kmod/lib/*,user/lib/*}/*.[ch]
	[[ -z $2 ]] || check_match "and is named" "$2" "$output"
}

shopt -s nullglob
verdict "downward includes pass" "" 'user/lib/judge/b.c:"a.h"' 'user/lib/judge/a.h:"uapi/a.h"' \
	'kmod/a.c:"a.h"' 'kmod/a.h:<linux/types.h>' 'kmod/lib/sample.c:"kmod/lib/branch/a.h"'
verdict "an upward include fails" '^kmod/lib/a.h:1: .* kmod/a.h' 'kmod/lib/a.h:"kmod/a.h"'
verdict "also by a relative path" 'include kmod/a.h' 'kmod/lib/a.h:"../a.h"'
verdict "or in angle brackets" 'include kmod/a.h' 'kmod/lib/a.h:<kmod/a.h>'
verdict "an architecture in the core fails" 'include arch/' 'kmod/a.h:"arch/x86/lib/a.h"'
verdict "the module in user code fails" 'include kmod/a.h' 'user/lib/judge/a.h:"kmod/a.h"'
verdict "a neighbour in the same row fails" 'include kmod/lib/access' \
	'kmod/lib/branch/a.h:"kmod/lib/access/a.h"'
verdict "a test's header fails" 'include selftests/' 'kmod/a.h:"selftests/a.h"'
verdict "a folder with no row fails" 'no row for user/lib/new/' 'user/lib/new/a.c:<stdio.h>'
verdict "a circle of headers fails" 'circle.*kmod/a -> kmod/b' \
	'kmod/a.h:"b.h"' 'kmod/b.h:"c.h"' 'kmod/c.h:"a.h"'
verdict "so do two units that use each other" 'circle.*kmod/a -> kmod/b' \
	'kmod/a.c:"b.h"' 'kmod/b.h:"a.h"'

printf 'a/: b/\nb/: a/\n' >table
check_status "a circle in the table fails" 1 "$ROOT/selftests/tools/check-includes" table kmod/a.c
check_match "and is named" 'b/ is used before' "$output"
finish
