// SPDX-License-Identifier: GPL-2.0
/* A shape gives the very uop that the decoder and the translator would. */
#include <stdlib.h>

#include "arch/x86/lib/run/shapes.h"
#include "kselftest_harness.h"

static struct x86_shapes shapes;

struct tally {
	unsigned long shaped;
	unsigned long wrong;
};

static void compare(struct tally *tally, const u8 *bytes)
{
	struct x86_uop quick, slow;
	struct x86_insn insn;
	u8 code[X86_SHAPE_BYTES];
	unsigned int len;

	memset(&quick, 0, sizeof(quick));
	memset(&slow, 0, sizeof(slow));
	memcpy(code, bytes, sizeof(code));
	len = x86_shape_apply(&shapes, code, &quick);
	if (!len || quick.disp > X86_UOP_MAX_DISP)
		return;
	tally->shaped++;
	if (x86_decode(bytes, X86_MAX_INSN_LEN, &insn) == X86_DECODE_OK &&
	    x86_uop_translate(&insn, &slow) && !memcmp(&quick, &slow, sizeof(quick)) &&
	    len == insn.len)
		return;
	if (!tally->wrong++)
		printf("# first difference: %016llx\n",
		       (u64)__builtin_bswap64(bytes_get64(bytes)));
}

/* Every opcode and ModRM after one start, each with other bytes behind. */
static void sweep(struct tally *tally, u8 rex, bool escaped)
{
	u8 bytes[X86_DECODE_BYTES] = { rex };
	unsigned int at = !!rex, seed = rex;

	if (escaped)
		bytes[at++] = 0x0f;
	for (unsigned int pair = 0; pair <= U16_MAX; pair++) {
		bytes[at] = pair >> 8;
		bytes[at + 1] = pair;
		for (unsigned int i = at + 2; i < X86_SHAPE_BYTES; i++)
			bytes[i] = rand_r(&seed);
		compare(tally, bytes);
	}
}

TEST(shapes_equal_the_decoder)
{
	struct tally tally = {};

	x86_shapes_learn(&shapes);
	for (unsigned int escaped = 0; escaped < 2; escaped++) {
		sweep(&tally, 0, escaped);
		for (u8 rex = 0x40; rex <= 0x4f; rex++)
			sweep(&tally, rex, escaped);
	}
	EXPECT_GT(tally.shaped, 500000);
	EXPECT_EQ(0, tally.wrong);
	/* Otherwise some opcode may have found no room, and would just be slow. */
	EXPECT_LE(shapes.count, X86_MAX_SHAPES - 16);
}

TEST(a_planted_fault_is_seen)
{
	struct tally tally = {};

	x86_shapes_learn(&shapes);
	shapes.shapes[shapes.opcodes[0x8b].first[0]].disp++;
	sweep(&tally, 0, false);
	EXPECT_NE(0, tally.wrong);
}

TEST_HARNESS_MAIN
