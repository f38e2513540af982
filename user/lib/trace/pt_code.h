/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The running process's code, for libipt. It is read through the maps at first.
 * A file that is read often is handed to libipt, which then caches its blocks.
 */
#ifndef PMU_USER_TRACE_PT_CODE_H
#define PMU_USER_TRACE_PT_CODE_H

#include <intel-pt.h>

#include "user/lib/symbols/maps.h"

/* Zeros with maps set, at first. */
struct pt_code {
	struct maps *maps;
	struct pt_image *image;
	u64 lacked_addr;	/* of the last read that failed */

	u32 pid;
	u64 generation;
	struct pt_image_section_cache *files;
	int nr_files;
	unsigned int slow_reads;
	u64 recent_addr;
	struct code recent;
};

/* What a branch needs from the trace. */
enum pt_need {
	PT_NEED_NOTHING,
	PT_NEED_BIT,
	PT_NEED_BIT_OR_TARGET,
	PT_NEED_TARGET,
};

struct pt_branch {
	unsigned int flags;	/* enum trace_flag; 0 for no branch */
	enum pt_need need;
};

/**
 * pt_code_select() - Say which process runs, and take up changes to the maps.
 * @code: The code. Its image may be another afterwards.
 * @pid: The process.
 */
void pt_code_select(struct pt_code *code, u32 pid);

/**
 * pt_code_last_branch() - Describe the last instruction of a block.
 * @code: The code.
 * @block: From libipt; not empty.
 *
 * Return: The description.
 */
struct pt_branch pt_code_last_branch(struct pt_code *code, const struct pt_block *block);

/**
 * pt_code_release() - Release the image and the files.
 * @code: The code, whose image no decoder uses any more.
 */
void pt_code_release(struct pt_code *code);

#endif /* PMU_USER_TRACE_PT_CODE_H */
