// SPDX-License-Identifier: GPL-2.0
/* The decoder against known cases, and against Zydis on real and on made-up code. */
#include <fcntl.h>
#include <gelf.h>

#include "selftests/lib/inspect.h"
#include "zydis_judge.h"

#include "kselftest_harness.h"

#define MAX_REPORTS	20
#define SWEEP_TIMEOUT	240

struct tally {
	unsigned long valid;
	unsigned long runs;
	unsigned long wrong;
};

static unsigned int from_hex(const char *text, u8 *bytes)
{
	unsigned int size = 0;

	for (char *end; *text; text = end)
		bytes[size++] = strtoul(text, &end, 16);
	return size;
}

static enum x86_decode_status decode_hex(const char *text, struct x86_insn *insn)
{
	u8 bytes[X86_DECODE_BYTES] = {};

	return x86_decode(bytes, from_hex(text, bytes), insn);
}

/* Returns the length that Zydis gives. */
static unsigned int compare(struct tally *tally, const u8 *bytes, size_t size)
{
	bool runs;
	unsigned int zydis = zydis_length(bytes, size), engine = engine_length(bytes, size, &runs);

	tally->valid += !!zydis;
	tally->runs += runs;
	if (!lengths_agree(zydis, engine, runs) && tally->wrong++ < MAX_REPORTS) {
		printf("# Zydis %u, engine %u:", zydis, engine);
		for (unsigned int i = 0; i < MAX(zydis, engine); i++)
			printf(" %02x", bytes[i]);
		printf("\n");
	}
	return zydis;
}

TEST(operations_and_sizes)
{
	static const struct {
		const char *bytes;
		enum x86_op op;
		unsigned int size;
		int imm;
	} cases[] = {
		{ "00 c8",			X86_OP_ADD, 1, 0 },
		{ "66 05 00 80",		X86_OP_ADD, 2, -32768 },
		{ "48 83 e8 ff",		X86_OP_SUB, 8, -1 },
		{ "66 48 81 f8 01 00 00 00",	X86_OP_CMP, 8, 1 },
		{ "48 66 b8 34 12",		X86_OP_MOV, 2, 0x1234 },
		{ "48 b8 01 00 00 00 02 00 00 00", X86_OP_MOV_IMM64, 8, 1 },
		{ "67 a1 10 00 00 00",		X86_OP_MOV_OFFSET, 4, 16 },
		{ "f6 c1 80",			X86_OP_TEST, 1, -128 },
		{ "f7 d1",			X86_OP_NOT, 4, 0 },
		{ "90",				X86_OP_NOP, 4, 0 },
		{ "41 90",			X86_OP_XCHG, 4, 0 },
		{ "f3 0f 1e fa",		X86_OP_NOP, 4, 0 },
		{ "66 50",			X86_OP_PUSH, 2, 0 },
		{ "66 66 48 e8 05 00 00 00",	X86_OP_CALL, 8, 5 },
		{ "c8 10 00 00",		X86_OP_ENTER, 8, 16 },
		{ "66 f3 0f b8 c1",		X86_OP_POPCNT, 2, 0 },
		{ "66 0f 38 f6 c1",		X86_OP_ADCX, 4, 0 },
		{ "c4 e2 f0 f3 ca",		X86_OP_BLSR, 8, 0 },
		{ "c4 e3 7b f0 c1 07",		X86_OP_RORX, 4, 7 },
		{ "c5 f8 77",			X86_OP_VECTOR, 4, 0 },
		{ "62 f3 7d 48 25 c1 11",	X86_OP_VECTOR, 4, 17 },
		{ "dd 1c 24",			X86_OP_X87, 4, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct x86_insn insn;

		ASSERT_EQ(X86_DECODE_OK, decode_hex(cases[i].bytes, &insn));
		EXPECT_TRUE(insn.len == (strlen(cases[i].bytes) + 1) / 3 &&
			    insn.op == cases[i].op && insn.size == cases[i].size &&
			    insn.imm == cases[i].imm)
			TH_LOG("%s", cases[i].bytes);
	}
}

TEST(addressing_modes)
{
	static const struct {
		const char *bytes;
		unsigned int segment, base, index, scale;
		int disp;
	} cases[] = {
		{ "8b 03",		     X86_REG_ZERO, X86_RBX, X86_REG_ZERO, 0, 0 },
		{ "41 8b 45 f8",	     X86_REG_ZERO, X86_R13, X86_REG_ZERO, 0, -8 },
		{ "41 8b 05 00 01 00 00",    X86_REG_ZERO, X86_REG_IP, X86_REG_ZERO, 0, 256 },
		{ "8b 04 24",		     X86_REG_ZERO, X86_RSP, X86_REG_ZERO, 0, 0 },
		{ "42 8b 04 e4",	     X86_REG_ZERO, X86_RSP, X86_R12, 3, 0 },
		{ "42 8b 03",		     X86_REG_ZERO, X86_RBX, X86_REG_ZERO, 0, 0 },
		{ "41 8b 04 8d 04 00 00 00", X86_REG_ZERO, X86_REG_ZERO, X86_RCX, 2, 4 },
		{ "64 8b 04 25 28 00 00 00", X86_REG_FS, X86_REG_ZERO, X86_REG_ZERO, 0, 40 },
		{ "65 3e 8b 00",	     X86_REG_GS, X86_RAX, X86_REG_ZERO, 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct x86_insn insn;

		ASSERT_EQ(X86_DECODE_OK, decode_hex(cases[i].bytes, &insn));
		EXPECT_TRUE(insn.segment == cases[i].segment && insn.base == cases[i].base &&
			    insn.index == cases[i].index && insn.scale == cases[i].scale &&
			    insn.disp == cases[i].disp)
			TH_LOG("%s", cases[i].bytes);
	}
}

TEST(short_and_invalid_differ)
{
	struct x86_insn insn;

	EXPECT_EQ(X86_DECODE_SHORT, decode_hex("", &insn));
	EXPECT_EQ(X86_DECODE_SHORT, decode_hex("e8 00 00 00", &insn));
	EXPECT_EQ(X86_DECODE_SHORT, decode_hex("c4 e2", &insn));
	EXPECT_EQ(X86_DECODE_INVALID, decode_hex("06", &insn));
	EXPECT_EQ(X86_DECODE_INVALID, decode_hex("f0 01 c0", &insn));
	EXPECT_EQ(X86_DECODE_INVALID, decode_hex("8d c0", &insn));
	EXPECT_EQ(X86_DECODE_INVALID, decode_hex("66 c5 f8 77", &insn));
	EXPECT_EQ(X86_DECODE_OK, decode_hex("66 66 66 66 66 66 66 66 66 66 66 66 66 66 90", &insn));
	EXPECT_EQ(X86_DECODE_INVALID,
		  decode_hex("66 66 66 66 66 66 66 66 66 66 66 66 66 66 66 90", &insn));
}

TEST(branch_classes)
{
	static const struct {
		const char *bytes;
		enum engine_branch_class class;
	} cases[] = {
		{ "74 00", BRANCH_JCC },		{ "e3 00", BRANCH_JCC },
		{ "eb 00", BRANCH_JMP },		{ "3e ff e0", BRANCH_IND_JMP },
		{ "e8 01 00 00 00", BRANCH_CALL },	{ "e8 00 00 00 00", BRANCH_ZERO_CALL },
		{ "41 ff 10", BRANCH_IND_CALL },	{ "f3 c3", BRANCH_RET },
		{ "0f 05", BRANCH_SYSCALL },	{ "48 0f 07", BRANCH_SYSRET },
		{ "cd 80", BRANCH_INT },		{ "48 cf", BRANCH_IRET },
		{ "ff 30", BRANCH_NONE },		{ "e8 01 00", BRANCH_NONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u8 bytes[X86_MAX_INSN_LEN];
		unsigned int size = from_hex(cases[i].bytes, bytes);

		EXPECT_EQ(cases[i].class, x86_branch_classify(bytes, size))
			TH_LOG("%s", cases[i].bytes);
	}
}

TEST(the_judge_sees_planted_faults)
{
	static const u8 call[] = { 0xe8, 1, 2, 3, 4 }, locked_nop[] = { 0xf0, 0x90 };

	EXPECT_TRUE(lengths_agree(zydis_length(call, sizeof(call)), 5, true));
	EXPECT_FALSE(lengths_agree(zydis_length(call, sizeof(call)), 3, false));
	EXPECT_FALSE(lengths_agree(zydis_length(locked_nop, sizeof(locked_nop)), 2, true));
}

FIXTURE(made_up_code) {};
FIXTURE_SETUP(made_up_code) {}
FIXTURE_TEARDOWN(made_up_code) {}

/* Every opcode after @start, with each ModRM.reg in each kind of address, and all registers. */
static void sweep_opcodes(struct tally *tally, const char *start)
{
	static const u8 addresses[] = { 0x00, 0x04, 0x05, 0x44, 0x80 };
	u8 bytes[X86_DECODE_BYTES];
	unsigned int at;

	memset(bytes, 0x25, sizeof(bytes));
	at = from_hex(start, bytes);
	for (unsigned int opcode = 0; opcode < 256; opcode++) {
		bytes[at] = opcode;
		for (unsigned int modrm = 0; modrm < 256; modrm++) {
			bytes[at + 1] = modrm;
			if (modrm >= 0xc0 || memchr(addresses, modrm & 0xc7, sizeof(addresses)))
				compare(tally, bytes, X86_MAX_INSN_LEN);
		}
	}
}

TEST_F_TIMEOUT(made_up_code, of_every_legacy_opcode_agrees_with_zydis, SWEEP_TIMEOUT)
{
	static const char *const prefixes[] = {
		"", "66", "f2", "f3", "f0", "67", "48", "45", "66 48", "66 f2", "f2 f3", "f3 49",
	};
	static const char *const maps[] = { "", " 0f", " 0f 38", " 0f 3a" };
	struct tally tally = {};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes) * ARRAY_SIZE(maps); i++) {
		char start[32];

		snprintf(start, sizeof(start), "%s%s", prefixes[i / ARRAY_SIZE(maps)],
			 maps[i % ARRAY_SIZE(maps)]);
		sweep_opcodes(&tally, start);
	}
	printf("# %lu instructions, of which the engine runs %lu\n", tally.valid, tally.runs);
	EXPECT_GT(tally.runs, 100000);
	EXPECT_EQ(0, tally.wrong);
}

/* Random fields would nearly always be invalid, so most are pulled towards valid values. */
static void random_vex(u8 *bytes, unsigned int *seed)
{
	static const u8 escapes[] = { 0xc4, 0xc4, 0xc5, 0x62, 0x62, 0x62, 0x62, 0x8f };
	unsigned int choice = rand_r(seed), map = rand_r(seed) % 3 + 1;

	for (unsigned int i = 0; i < X86_MAX_INSN_LEN; i++)
		bytes[i] = rand_r(seed);
	bytes[0] = escapes[choice & 7];
	if (bytes[0] != 0xc5 && (choice & 0x38))
		bytes[1] = (bytes[1] & (bytes[0] == 0x62 ? 0xf0 : 0xe0)) |
			   (bytes[0] == 0x8f ? map + 7 : map);
	if (choice & 0x40)
		bytes[bytes[0] == 0xc5 ? 1 : 2] |= 0x78;
	if (bytes[0] == 0x62) {
		bytes[2] |= 0x04;
		bytes[3] = choice & 0x80 ? bytes[3] : (bytes[3] & 0x61) | 0x08;
	}
}

TEST_F_TIMEOUT(made_up_code, with_vex_and_evex_agrees_with_zydis, SWEEP_TIMEOUT)
{
	struct tally tally = {};
	unsigned int seed = 1;

	for (unsigned int i = 0; i < 2000000; i++) {
		u8 bytes[X86_MAX_INSN_LEN];

		random_vex(bytes, &seed);
		compare(&tally, bytes, sizeof(bytes));
	}
	printf("# %lu instructions, of which the engine runs %lu\n", tally.valid, tally.runs);
	EXPECT_GT(tally.runs, 50000);
	EXPECT_EQ(0, tally.wrong);
}

static void sweep_file(struct tally *tally, int fd)
{
	Elf_Scn *section = NULL;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	while ((section = elf_nextscn(elf, section))) {
		const Elf_Data *data = elf_getdata(section, NULL);
		GElf_Shdr header;

		if (!data || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		for (size_t at = 0; at < data->d_size;)
			at += compare(tally, (const u8 *)data->d_buf + at, data->d_size - at) ?: 1;
	}
	elf_end(elf);
}

FIXTURE(real_code) {};
FIXTURE_SETUP(real_code) {}
FIXTURE_TEARDOWN(real_code) {}

FIXTURE_VARIANT(real_code) {
	const char *locate;	/* a command that prints the file's path */
};

FIXTURE_VARIANT_ADD(real_code, libc) { "gcc -print-file-name=libc.so.6" };
FIXTURE_VARIANT_ADD(real_code, libm) { "gcc -print-file-name=libm.so.6" };
FIXTURE_VARIANT_ADD(real_code, libstdcxx) { "g++ -print-file-name=libstdc++.so.6" };
FIXTURE_VARIANT_ADD(real_code, cc1plus) { "g++ -print-prog-name=cc1plus" };
/* Debian's node keeps its code in a library. */
FIXTURE_VARIANT_ADD(real_code, node) {
	"node=$(command -v node) && { ldd $node | grep -o '/.*libnode[^ ]*' || echo $node; }"
};

TEST_F_TIMEOUT(real_code, has_the_lengths_that_zydis_gives, SWEEP_TIMEOUT)
{
	FILE *output = popen(variant->locate, "r");
	struct tally tally = {};
	char path[PATH_MAX] = "";
	int fd;

	ASSERT_NE(NULL, output);
	if (fgets(path, sizeof(path), output))
		*strchrnul(path, '\n') = '\0';
	pclose(output);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		SKIP(return, "not installed");
	sweep_file(&tally, fd);
	printf("# %s: %lu instructions, of which the engine runs %lu\n", path, tally.valid,
	       tally.runs);
	EXPECT_GT(tally.valid, 50000);
	EXPECT_EQ(0, tally.wrong);
}

TEST_HARNESS_MAIN
