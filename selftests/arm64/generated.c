// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: generated TRIALS [plant]
 *
 * Runs that many random instructions of each row, in the engine and then on the CPU, and
 * compares all that they change. Standard error gets each word that the engine ran, and
 * its row's names. With "plant", the engine's results are spoilt.
 *
 * All happens in one handler: it returns into the instruction, with the trial's registers,
 * and is entered again by whatever follows.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/arm64/lib/core/handlers.h"
#include "kmod/lib/mix.h"
#include "selftests/arm64/thread.h"

/* The code's page lies amid data, which lies amid nothing, as far as a branch can go. */
#define REACH		(1L << 28)
#define DATA_SIZE	(1L << 21)
#define MAX_ATTEMPTS	2000

static u8 *data;
static u32 *code;
static u64 seed = 1;
static unsigned int trials, row, done, attempts, failures;
static unsigned long total;
static bool planted, running;

static bool row_is(a64_handler *handler)
{
	return a64_encodings[row].handler == handler;
}

static u64 draw(void)
{
	return mix64(seed++);
}

static u64 draw_value(void)
{
	static const u64 edges[] = {
		0, 1, U64_MAX, BIT_ULL(63), BIT_ULL(31), U32_MAX, 0x8080808080808080,
		0x7ff0000000000000, 0x7ff8000000000000, 0x3fe0000000000000, 0x4004000000000000,
		0x43e0000000000000, 0x41e0000000000000, 0x7f8000007f800000, 0x7fc000003f000000,
		0x4f00000040200000, 0x5f0000007fc00000,
	};
	u64 value = edges[draw() % ARRAY_SIZE(edges)];

	switch (draw() % 8) {
	case 0 ... 1:
		return value;
	case 2:
		return value ^ (draw() & 0x8000000080000000);
	case 3:
		return value + draw() % 3 - 1;
	case 4:
		return (s64)draw() >> draw() % 64;
	case 5:
		return (draw() & 0x81ffffff81ffffff) | 0x4000000040000000;
	default:
		return draw();
	}
}

static bool is_ours(u64 addr)
{
	return addr - (u64)data < 2 * DATA_SIZE;
}

/* Away from the code, and with a tag now and then. */
static u64 draw_pointer(void)
{
	u64 pointer = (u64)data + DATA_SIZE / 2 + draw() % 8192;

	return (draw() % 4 ? pointer & -16 : pointer) | (draw() % 8 ? 0 : draw() << 56);
}

static void draw_vectors(const struct frame *frame, u32 word)
{
	const unsigned int regs[] = { RD(word), RN(word), RM(word), RA(word), draw() % 32 };

	for (size_t i = 0; i < ARRAY_SIZE(regs); i++) {
		u8 *neon = frame->neon + regs[i] * ARM64_NEON_SIZE;
		u8 *z = frame->z + regs[i] * frame->sve_size;

		bytes_put64(neon, draw_value());
		bytes_put64(neon + 8, draw_value());
		for (unsigned int at = 0; at < frame->sve_size; at += 8)
			bytes_put64(z + at, at < ARM64_NEON_SIZE ? bytes_get64(neon + at) : draw());
	}
	for (unsigned int at = 0; at < frame->sve_size; at += 8)
		bytes_put64(frame->p + at, draw_value());
	*frame->fpcr = draw() % 2 ? 0 : draw() & 3 << 22;
}

static void draw_registers(ucontext_t *context, u32 word)
{
	bool transfers = (word & 0x0a000000) == 0x08000000 || row_is(a64_sve_bytes);
	struct frame frame = frame_of(context);
	unsigned long long *x = frame.context->regs;

	x[RD(word) % 31] = draw_value();
	x[RA(word) % 31] = draw_value();
	x[RM(word) % 31] = transfers && draw() % 2 ? draw() % 512 : draw_value();
	x[RN(word) % 31] = transfers ? draw_pointer() : draw_value();
	frame.context->sp = draw_pointer() & (BIT_ULL(56) - 16);
	if (row_is(a64_zero_block))
		x[RD(word) % 31] = draw_pointer();
	if (row_is(a64_write_system))
		x[RD(word) % 31] &= 0xf0c00000 >> draw() % 2 * 6;
	if (row_is(a64_compare_swap) && draw() % 2 && is_ours(x[RN(word) % 31]) &&
	    RM(word) != RN(word))
		x[RM(word) % 31] = bytes_get64((u8 *)x[RN(word) % 31]);
	if (row_is(a64_sign_lr) || row_is(a64_strip) || row_is(a64_return_signed))
		x[ARM64_LR] = (u64)code + 64;
	if (row_is(a64_strip))
		x[17] = (u64)code + 64;
	if (row_is(a64_jump_register))
		x[RN(word) % 31] = (u64)code + 64 + draw() % 2 * (draw() << 56);
	frame.context->pc = (u64)code;
	frame.context->pstate = (frame.context->pstate & 0x0ffff3ff) | (draw() & 0xf0000000);
	draw_vectors(&frame, word);
}

/* A store-exclusive needs its load. Returns the number of instructions. */
static unsigned int write_code(u32 word)
{
	bool exclusive = row_is(a64_store_exclusive);

	code[0] = exclusive ? (word | BIT(22) | 31 << 16) ^ 1 : word;
	code[1] = exclusive ? word : 0;
	__builtin___clear_cache((char *)code, (char *)(code + 2));
	return 1 + exclusive;
}

static u32 draw_word(void)
{
	static const u32 system_registers[] = { 0x007, 0x210, 0x220, 0x221, 0x682 };
	const struct a64_row *pattern = &engine->decoder.rows[row];
	u32 word = pattern->value | (draw() & ~pattern->mask);

	if (row_is(a64_read_system) || row_is(a64_write_system))
		word = pattern->value | system_registers[draw() % 5] << 5 | draw() % 32;
	return word;
}

static bool try_engine(ucontext_t *context)
{
	u32 word = draw_word();
	struct engine_branch branch;
	unsigned int count;

	/* An earlier row may take some of this one's words. */
	if (a64_decode(&engine->decoder, word) != (int)row)
		return false;
	count = write_code(word);
	draw_registers(context, word);
	window_start(context, count, true);
	while (count--) {
		if (engine_step(engine, &branch))
			return false;
	}
	/* The CPU must come to a trap, and a word of data need not be one. */
	if (branch.taken && branch.to - (u64)code < 8)
		return false;
	window_end();
	engine->nzcv ^= planted;
	fprintf(stderr, "%08x %s\n", word, a64_encodings[row].names);
	return true;
}

static void finish_row(void)
{
	bool absent = !(engine->cpu.features >> a64_encodings[row].feature & 1);
	bool only_stops = row_is(a64_stop);
	bool ran = absent || (only_stops ? !done : done == trials);

	printf("%s %u %s: %s%s\n", ran && !failures ? "ok" : "not ok", row + 1,
	       a64_encodings[row].bits, a64_encodings[row].names,
	       absent ? " # SKIP the CPU lacks it" : "");
	done = 0;
	attempts = 0;
	failures = 0;
	if (++row == a64_nr_encodings) {
		printf("# %lu instructions\n1..%u\n", total, row);
		fflush(NULL);
		_exit(0);
	}
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	/* The pointer is not signed, so authenticating spoils its signature's bits. */
	bool authenticates = row_is(a64_return_signed) ||
			     (row_is(a64_strip) && *a64_encodings[row].names != 'x');
	bool wide = a64_encodings[row].feature == A64_SVE || row_is(a64_float_scalar);

	if (running && !thread_agrees(context, authenticates ? engine->cpu.pac_mask : 0, wide)) {
		printf("# after %08x %08x\n", code[0], code[1]);
		failures++;
	}
	do {
		if (done == trials || attempts++ == MAX_ATTEMPTS || failures > 2)
			finish_row();
	} while (!try_engine(context));
	running = true;
	attempts = 0;
	done++;
	total++;
}

int main(int argc, char **argv)
{
	u8 *all = mmap(NULL, 2 * REACH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	trials = atoi(argv[1]);
	planted = argc > 2;
	setlinebuf(stdout);
	setvbuf(stderr, malloc(BUFSIZ), _IOFBF, BUFSIZ);
	code = (u32 *)(all + REACH);
	data = (u8 *)code - DATA_SIZE;
	mprotect(data, 2 * DATA_SIZE, PROT_READ | PROT_WRITE);
	for (size_t at = 0; at < 2 * DATA_SIZE; at += 8)
		bytes_put64(data + at, draw());
	memset(code, 0, getpagesize());
	mprotect(code, getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC);

	may_reach = is_ours;
	thread_init();
	thread_handle(SIGILL, on_trap);
	thread_handle(SIGSEGV, on_trap);
	thread_handle(SIGBUS, on_trap);
	if (engine->cpu.features & BIT(A64_SVE))
		asm volatile(".inst 0x2518e3e0");	/* ptrue p0.b, which makes SVE live */
	asm volatile("udf 0");
}
