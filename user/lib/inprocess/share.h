/* SPDX-License-Identifier: GPL-2.0 */
/* The ring and the library, as files in memory: they need no folder, and leave nothing behind. */
#ifndef PMU_USER_INPROCESS_SHARE_H
#define PMU_USER_INPROCESS_SHARE_H

#include "user/lib/inprocess/environment.h"
#include "user/lib/inprocess/ring.h"
#include "user/lib/util/failure.h"

/* From preload/image.S. */
extern const u8 inprocess_image[], inprocess_image_end[];

struct share {
	struct inprocess_paths paths;
	struct inprocess_ring *ring;	/* all zeros at first */
	size_t size;
	u32 nr_slots;
	int ring_fd, library_fd;
};

/* Returns 0, or -1 with the reason for which no program could load them here. */
int share_open(struct share *share, u32 nr_slots, struct failure *why);

void share_close(struct share *share);

#endif /* PMU_USER_INPROCESS_SHARE_H */
