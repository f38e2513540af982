/* SPDX-License-Identifier: GPL-2.0 */
/* The file that a profile is for: finding it in a recording, wherever it was loaded. */
#ifndef PMU_USER_EXPORT_BINARY_H
#define PMU_USER_EXPORT_BINARY_H

#include "user/lib/symbols/maps.h"
#include "user/lib/util/failure.h"

#define FIRST_KERNEL_ADDRESS	0xffff800000000000ULL

struct binary {
	const char *name;		/* as it was given */
	struct image_cache *cache;
	struct image *image;		/* its name has no link in it */
	u8 id[IMAGE_BUILD_ID_MAX];
	size_t id_size;
	struct image_segment *segments;	/* of code */
	size_t nr_segments;
	bool is_kernel;			/* a vmlinux */
};

/* What a recorded file is to the binary. */
enum binary_match {
	BINARY_UNRELATED,
	BINARY_OTHER_BUILD,		/* of the same name */
	BINARY_SAME_NAME,		/* and no build id says more */
	BINARY_SAME_BUILD,
};

/* Returns 0 or -1; @binary, zeroed at first, needs closing either way. */
int binary_open(struct binary *binary, const char *path, struct failure *why);
void binary_close(struct binary *binary);

enum binary_match binary_match(const struct binary *binary, const struct image *recorded);

/* Where the code at an address in a mapping of the binary was linked; 0 if there is none. */
u64 binary_address(const struct binary *binary, const struct mapping *mapping, u64 addr);

#endif /* PMU_USER_EXPORT_BINARY_H */
