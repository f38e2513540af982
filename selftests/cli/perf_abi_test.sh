#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Our copy of perf's ABI hides the system's, in the tests too. So hold it against Linux 6.12's.
# shellcheck disable=SC2317  # check() calls the functions
# shellcheck source=selftests/lib/tap.sh
. "$ROOT/selftests/lib/tap.sh"

ours=$ROOT/kmod/lib/perf_abi.h
theirs=$(echo "$("$ROOT/selftests/setup/kernel" 6.12)"/root/usr/src/*-common/include/uapi)
mkdir linux
cp "$theirs/linux/perf_event.h" linux

# constants_agree HEADER
constants_agree()
{
	sed -nE 's/^#define (PERF_\w+)\t+(.*)/_Static_assert(\1 == \2, "\1");/p' "$1" >asserts.c
	grep -c . asserts.c && cc -I. -include linux/perf_event.h -fsyntax-only asserts.c
}

# fields_agree HEADER: all ones, written by our name for a field, fill just that field.
fields_agree()
{
	cc -I. -w -fno-strict-aliasing -include "$1" -x c - -o fields <<-'END' && ./fields
		#include <stdio.h>
		#include <string.h>
		#define SAME(type, field) do { \
			static type ours, theirs; \
			PERF_NEWER(&ours)->field = ~0U; \
			theirs.field = ~0U; \
			if (memcmp(&ours, &theirs, sizeof(type))) \
				return puts(#field), 1; \
		} while (0)
		int main(void)
		{
			SAME(struct perf_event_attr, build_id);
			SAME(struct perf_event_attr, inherit_thread);
			SAME(struct perf_event_attr, remove_on_exec);
			SAME(struct perf_event_attr, sigtrap);
			SAME(struct perf_branch_entry, spec);
			SAME(struct perf_branch_entry, new_type);
			SAME(struct perf_branch_entry, priv);
			SAME(union perf_mem_data_src, mem_blk);
			SAME(union perf_mem_data_src, mem_hops);
		}
	END
}

check "every constant is the kernel's" constants_agree "$ours"
check "every field is where the kernel has it" fields_agree "$ours"

sed -E 's/(define PERF_BR_IRQ\t+).*/\113/; s/spec : 2/spec : 3/' "$ours" >wrong.h
check_status "a wrong constant is noticed" 1 constants_agree wrong.h
check_match "by name" PERF_BR_IRQ "$output"
check_status "a wrong field is noticed" 1 fields_agree wrong.h
check_equal "by name" spec "$output"
finish
