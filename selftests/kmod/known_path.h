/* SPDX-License-Identifier: GPL-2.0 */
/* Write the address of a struct known_run to the parameter "run", and the writer runs it. */
#ifndef SELFTESTS_KNOWN_PATH_H
#define SELFTESTS_KNOWN_PATH_H

#include <linux/types.h>

#define KNOWN_FRAMES	32
#define KNOWN_WORD	0x5eed1e55

/* Functions that do nothing, and have the turn as their argument. */
enum known_mark {
	MARK_TURN,
	MARK_IRQS_OFF,
	MARK_EVEN,
	MARK_ODD,
	MARK_USER,		/* called through a pointer */
	MARK_PAST,		/* just after an obstacle */
	MARK_WRONG,		/* never called */
	NR_MARKS
};

enum known_scene {
	/* Each turn is TURN, IRQS_OFF, EVEN or ODD, and USER. */
	SCENE_PATH,
	/* Each turn is TURN, an obstacle, and PAST. */
	SCENE_REGISTERS,	/* a read of a device's uncached registers */
	SCENE_CACHED_DEVICE,	/* of a device that the direct map has, as write-back */
	SCENE_UNCACHED_RAM,
	SCENE_MSR,
	SCENE_SPIN,
	SCENE_DEAD_STACK,
	SCENE_GUARD_PAGE,
	/* Turns read memory that another run frees meanwhile, and maps a device in its place. */
	SCENE_PEEK,
	SCENE_CHURN,
};

struct known_run {
	__u32 scene;
	__u32 turns;		/* an even number */
	__u32 word;		/* the path stores to it, and reads it back */
	__u32 plant_read;	/* have the kernel's own code read the device, once */

	__u64 marks[NR_MARKS];
	/* For a path of two turns: each mark's callers, by the kernel's unwinder when it ran. */
	__u64 callers[NR_MARKS][KNOWN_FRAMES];
	__u64 own_reads, other_reads;	/* of the device, by this module's code and by any other */
	__u64 wrong_turns;
};

#endif /* SELFTESTS_KNOWN_PATH_H */
