/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One address space: disjoint mappings in a tree. Copies share their nodes until
 * one changes, so a fork costs nothing, and a new mapping the logarithm of their
 * number, in whatever order they come. NULL is the empty space.
 */
#ifndef PMU_USER_SYMBOLS_SPACE_H
#define PMU_USER_SYMBOLS_SPACE_H

#include "user/lib/symbols/image.h"

struct mapping {
	u64 start;
	u64 end;		/* exclusive */
	u64 offset;		/* of start, in the file */
	struct image *image;
	unsigned int prot;	/* PROT_* */
	bool kernel;
};

struct address_space;

/* Puts a mapping, which is not empty, in place of whatever it overlaps. */
void address_space_map(struct address_space **space, const struct mapping *mapping);

/* The result, or NULL, is valid until @space changes. */
const struct mapping *address_space_find(const struct address_space *space, u64 addr);

struct address_space *address_space_copy(struct address_space *space);
void address_space_free(struct address_space *space);

#endif /* PMU_USER_SYMBOLS_SPACE_H */
