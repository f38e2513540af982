/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code of the kernel that made a recording. A kernel patches itself, so vmlinux will not
 * do: the bytes come from the copy that perf record --kcore keeps, or else from /proc/kcore,
 * if that kernel still runs.
 */
#ifndef PMU_USER_SYMBOLS_KERNEL_TEXT_H
#define PMU_USER_SYMBOLS_KERNEL_TEXT_H

#include "user/lib/symbols/maps.h"

struct kernel_text;

/**
 * kernel_text_new() - Prepare to read. Nothing is opened until code is asked for.
 * @recording: The path of the recording, or "-".
 * @info: What it says about itself.
 * @maps: Its mappings. All three must outlive the result.
 *
 * Return: The reader.
 */
struct kernel_text *kernel_text_new(const char *recording, const struct perf_file_info *info,
				    struct maps *maps);
void kernel_text_free(struct kernel_text *text);

/**
 * kernel_text_bytes() - The code at an address in the kernel's image or in a module.
 * @text: The reader.
 * @addr: The address.
 * @size: Receives how many bytes may be read: a whole instruction, unless the code ends.
 *
 * Return: The bytes, valid as long as the reader; or NULL.
 */
const u8 *kernel_text_bytes(struct kernel_text *text, u64 addr, size_t *size);

/* The first cause for which there were no bytes, or NULL. */
const char *kernel_text_problem(const struct kernel_text *text);

#endif /* PMU_USER_SYMBOLS_KERNEL_TEXT_H */
