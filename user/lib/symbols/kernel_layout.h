/* SPDX-License-Identifier: GPL-2.0 */
/* Where a kernel and its modules lie, and which builds they are. */
#ifndef PMU_USER_SYMBOLS_KERNEL_LAYOUT_H
#define PMU_USER_SYMBOLS_KERNEL_LAYOUT_H

#include "user/lib/symbols/image.h"

#define KERNEL_MODULE_NAME_SIZE	64

struct kernel_module {
	u64 start;		/* of its code */
	u64 end;		/* at most: the kernel gives one size for code and data */
	char name[KERNEL_MODULE_NAME_SIZE];
};

/* The address of a symbol of the running kernel; 0 if it is hidden. A late one takes long. */
u64 kernel_symbol(const char *name);

/**
 * kernel_modules() - List the modules whose addresses are not hidden.
 * @path: /proc/modules, or a copy.
 * @count: Receives their number.
 *
 * Return: An array to be freed, in order of address and without overlaps.
 */
struct kernel_module *kernel_modules(const char *path, size_t *count);

/* The build id of a loaded module, or with NULL of the running kernel. Returns its size, or 0. */
size_t kernel_build_id(const char *module, u8 id[IMAGE_BUILD_ID_MAX]);

#endif /* PMU_USER_SYMBOLS_KERNEL_LAYOUT_H */
