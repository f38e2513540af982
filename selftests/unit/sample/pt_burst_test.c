// SPDX-License-Identifier: GPL-2.0
/* Random walks through random programs are encoded, and libipt must find each again. */
#include <linux/perf_event.h>
#include <intel-pt.h>

#include "arch/x86/lib/formats/pt_burst.h"
#include "kselftest_harness.h"

#define verdict_on(bits)	pt_config_check(&(struct perf_event_attr){ .config = (bits) })
#define TERM(name)	PMU_EXT_TERM_MASK(PMU_EXT_PT_##name)
#define THRESH(n)	((u64)(n) << PMU_EXT_PT_CYC_THRESH_LOW)
#define PERIOD(n)	((u64)(n) << PMU_EXT_PT_PSB_PERIOD_LOW)

/* A program is a row of slots, each of them NOPs and then one branch. */
#define SLOT		8
#define SLOTS		512
#define MAX_BURSTS	12
#define MAX_INSNS	30000
#define MAX_BYTES	32768
#define BUS_RATIO	24

/* The program is mapped at each, so that every form of IP compression comes up. */
static const u64 bases[] = { 0x400000, 0x7400000, 0x7f1234560000, 0xff123456780000 };

static u8 code[SLOTS * SLOT];
static struct slot {
	u8 class, len;
	u16 target;
} slots[SLOTS];

static struct {
	u64 config;
	u8 bytes[MAX_BURSTS * MAX_BYTES];
	size_t size;
	u64 ips[MAX_BURSTS * (MAX_INSNS + 1)];	/* with 0 after each burst */
	size_t nr_ips;
	struct pt_burst_clock clock;
} stream;

static struct {
	unsigned int types[ppt_ptw + 1], compressions[8];
} seen;

static u32 below(u32 limit)
{
	static u64 state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 33) % limit;
}

static void make_slot(unsigned int index, enum engine_branch_class class)
{
	static const struct {
		u8 len, opcode[2];
	} forms[] = {
		[BRANCH_JCC] = { 6, { 0x0f, 0x85 } },
		[BRANCH_JMP] = { 5, { 0xe9 } },
		[BRANCH_IND_JMP] = { 2, { 0xff, 0xe0 } },
		[BRANCH_CALL] = { 5, { 0xe8 } },
		[BRANCH_ZERO_CALL] = { 5, { 0xe8 } },
		[BRANCH_IND_CALL] = { 2, { 0xff, 0xd0 } },
		[BRANCH_RET] = { 1, { 0xc3 } },
	};
	u8 *end = code + (size_t)(index + 1) * SLOT, len = forms[class].len;
	/* Direct branches lead forward: no trace could count the laps of a loop of them. */
	u32 target = class == BRANCH_JCC ? below(SLOTS) :
		     class == BRANCH_ZERO_CALL || len < 5 ? index + 1 :
		     index + 2 + below(SLOTS - index - 2);
	s32 displacement = (s32)(target - index - 1) * SLOT;

	slots[index] = (struct slot){ class, len, target };
	memset(end - SLOT, 0x90, SLOT);
	memcpy(end - len, forms[class].opcode, MIN(len, 2));
	if (len >= 5)
		memcpy(end - 4, &displacement, 4);
}

/* One class is favoured, for long runs of TNT bits and for deep stacks. */
static void make_program(void)
{
	enum engine_branch_class favourite = BRANCH_JCC + below(BRANCH_RET);

	for (unsigned int i = 0; i < SLOTS; i++) {
		enum engine_branch_class class = BRANCH_JCC + below(BRANCH_RET);

		if (!below(3))
			class = below(3) ? favourite : BRANCH_RET;
		make_slot(i, i < SLOTS - 2 ? class : BRANCH_IND_JMP);
	}
}

static u64 anywhere(void)
{
	return bases[below(ARRAY_SIZE(bases))] + (u64)below(SLOTS) * SLOT;
}

struct walk {
	u64 ip;
	u32 insns;
	size_t depth;
	u64 stack[MAX_INSNS];
};

static void take_branch(struct walk *walk, const struct slot *slot, struct pt_burst *burst)
{
	u64 next = walk->ip + slot->len, base = walk->ip & ~0xffffULL;
	struct engine_branch branch = {
		.from = walk->ip,
		.to = slot->len >= 5 ? base + (u64)slot->target * SLOT : anywhere(),
		.insns = walk->insns,
		.len = slot->len,
		.class = slot->class,
		.taken = slot->class != BRANCH_JCC || below(2),
	};

	if (!branch.taken)
		branch.to = next;
	if (slot->class == BRANCH_CALL || slot->class == BRANCH_IND_CALL)
		walk->stack[walk->depth++] = next;
	/* Now and then a return goes astray, as after longjmp(). */
	if (slot->class == BRANCH_RET && walk->depth && below(20))
		branch.to = walk->stack[--walk->depth];
	pt_burst_add(burst, &branch);
	walk->ip = branch.to;
}

/* The buffer is an allocation of its own, so that the sanitizer guards its end. */
static void add_burst(u64 tsc, u32 length, size_t size)
{
	struct pt_burst_setup setup = {
		stream.config, tsc, stream.clock, BUS_RATIO, malloc(size), size
	};
	static struct walk walk;
	struct pt_burst burst;

	walk.ip = anywhere();
	walk.insns = 0;
	walk.depth = 0;
	memset(&burst, 0xa5, sizeof(burst));
	pt_burst_begin(&burst, &setup, walk.ip);
	while (walk.insns < length && pt_burst_room(&burst)) {
		const struct slot *slot = &slots[walk.ip % sizeof(code) / SLOT];

		stream.ips[stream.nr_ips++] = walk.ip;
		walk.insns++;
		if (walk.ip % SLOT + slot->len < SLOT)
			walk.ip++;
		else
			take_branch(&walk, slot, &burst);
	}
	size = pt_burst_end(&burst, walk.ip, walk.insns);
	memcpy(stream.bytes + stream.size, setup.buffer, size);
	free(setup.buffer);
	stream.size += size;
	stream.ips[stream.nr_ips++] = 0;
	stream.clock = burst.clock;
}

static void make_stream(u64 config)
{
	static const u32 lengths[] = { 3, 40, 2000, MAX_INSNS };
	/* A thread may move to a CPU whose TSC is behind, or sleep for hours. */
	static const s64 pauses[] = { -100000, 0, 7, 3000, 900000, 1LL << 44 };
	u64 tsc = BIT_ULL(40);

	stream.config = config;
	stream.size = 0;
	stream.nr_ips = 0;
	stream.clock = (struct pt_burst_clock){};
	make_program();
	for (int i = 0; i < MAX_BURSTS; i++) {
		tsc += pauses[below(ARRAY_SIZE(pauses))];
		add_burst(tsc, 1 + below(lengths[below(ARRAY_SIZE(lengths))]),
			  below(4) ? MAX_BYTES : PT_BURST_MIN_SIZE + below(300));
	}
}

static struct pt_config stream_config(void)
{
	return (struct pt_config){
		.size = sizeof(struct pt_config),
		.begin = stream.bytes,
		.end = stream.bytes + stream.size,
		.nom_freq = BUS_RATIO,
	};
}

static int read_code(u8 *buffer, size_t size, const struct pt_asid *asid, uint64_t ip, void *data)
{
	size_t offset = ip & 0xffff;

	if (offset >= sizeof(code))
		return -pte_nomap;
	size = MIN(size, sizeof(code) - offset);
	memcpy(buffer, code + offset, size);
	return (int)size;
}

/* Decodes from the PSB at @start. Returns NULL, or what is wrong. */
static const char *judge_path(u64 start, const u64 **ips, size_t *count)
{
	static u64 decoded[ARRAY_SIZE(stream.ips)];
	struct pt_config config = stream_config();
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	uint64_t last_time = 0, time = 0;
	struct pt_event event;
	struct pt_insn insn;
	int status;

	*ips = decoded;
	*count = 0;
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, NULL);
	status = pt_insn_sync_set(decoder, start);
	while (status >= 0 && time >= last_time && *count < ARRAY_SIZE(decoded)) {
		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			if (status >= 0 && event.type == ptev_async_disabled)
				decoded[(*count)++] = 0;
		} else {
			status = pt_insn_next(decoder, &insn, sizeof(insn));
			if (status >= 0)
				decoded[(*count)++] = insn.ip;
		}
		last_time = time;
		if (pt_insn_time(decoder, &time, NULL, NULL) < 0)
			time = last_time;
	}
	pt_insn_free_decoder(decoder);
	if (time < last_time)
		return "libipt's time runs backwards";
	return status == -pte_eos ? NULL : pt_errstr(pt_errcode(status));
}

/* From a later PSB, the path must be the end of the whole. */
static const char *check_path(u64 start)
{
	const u64 *ips;
	size_t count;
	const char *fault = judge_path(start, &ips, &count);

	if (fault)
		return fault;
	if (!count || count > stream.nr_ips || (!start && count != stream.nr_ips) ||
	    memcmp(ips, stream.ips + stream.nr_ips - count, count * sizeof(*ips)) != 0)
		return "the path differs";
	return NULL;
}

struct timing {
	u64 now;		/* by the last TSC packet and the CYC packets since */
	u64 last_tsc;
	bool after_cyc;
};

static const char *check_timing(struct timing *timing, const struct pt_packet *packet)
{
	u32 threshold = (stream.config & TERM(CYC_THRESH)) >> PMU_EXT_PT_CYC_THRESH_LOW;
	bool after_cyc = timing->after_cyc;

	timing->after_cyc = packet->type == ppt_cyc;
	if (packet->type == ppt_cyc) {
		timing->now += packet->payload.cyc.value;
		if (!(stream.config & TERM(CYC)))
			return "a CYC that was not asked for";
		if (packet->payload.cyc.value < (threshold ? BIT(threshold - 1) : 1))
			return "a CYC below the threshold";
	}
	if (after_cyc && packet->type != ppt_tnt_8 && packet->type != ppt_tip &&
	    packet->type != ppt_tip_pgd && packet->type != ppt_tsc && packet->type != ppt_mode)
		return "a CYC that times nothing";
	if (packet->type != ppt_tsc)
		return NULL;
	if (packet->payload.tsc.tsc <= timing->last_tsc || packet->payload.tsc.tsc < timing->now)
		return "time runs backwards";
	if ((stream.config & TERM(CYC)) && timing->now && packet->payload.tsc.tsc != timing->now)
		return "the cycles do not add up to the TSC";
	timing->last_tsc = packet->payload.tsc.tsc;
	timing->now = timing->last_tsc;
	return NULL;
}

/* Also picks one PSB at random. */
static const char *check_packets(u64 *some_psb)
{
	u32 period = (stream.config & TERM(PSB_PERIOD)) >> PMU_EXT_PT_PSB_PERIOD_LOW, psbs = 0;
	struct pt_config config = stream_config();
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	u64 offset = 0, last_psb = 0;
	struct timing timing = {};
	const char *fault = NULL;
	struct pt_packet packet;
	int size;

	pt_pkt_sync_set(decoder, 0);
	while (!fault && (size = pt_pkt_next(decoder, &packet, sizeof(packet))) > 0) {
		seen.types[packet.type]++;
		if (packet.type == ppt_tip)
			seen.compressions[packet.payload.ip.ipc]++;
		if (packet.type == ppt_psb) {
			last_psb = offset;
			*some_psb = below(++psbs) ? *some_psb : offset;
		}
		offset += size;
		fault = check_timing(&timing, &packet);
		/* With CYC, a PSB waits for a new time to tell. */
		if (!(stream.config & TERM(CYC)) && offset - last_psb > (2048U << period) + 64)
			fault = "a PSB is overdue";
	}
	pt_pkt_free_decoder(decoder);
	return fault ?: size == -pte_eos ? NULL : "a packet that libipt does not know";
}

static const char *check_stream(void)
{
	u64 psb = 0;

	return check_packets(&psb) ?: check_path(0) ?: check_path(psb);
}

static void check_config(struct __test_metadata *_metadata, u64 config, int rounds)
{
	ASSERT_EQ(0, verdict_on(config));
	for (int round = 0; round < rounds; round++) {
		const char *fault;

		make_stream(config);
		fault = check_stream();
		ASSERT_EQ(NULL, fault)
			TH_LOG("config %#llx, round %d: %s", config, round, fault);
	}
}

TEST(every_cyc_thresh)
{
	for (int threshold = 0; threshold <= 12; threshold++) {
		u64 config = TERM(TSC) | TERM(CYC) | THRESH(threshold);

		memset(&seen, 0, sizeof(seen));
		check_config(_metadata, config, 4);
		check_config(_metadata, config | TERM(NORETCOMP), 2);
		EXPECT_LT(6 * MAX_BURSTS, seen.types[ppt_cyc]);
	}
}

TEST(every_psb_period_without_cyc)
{
	for (int period = 0; period <= 5; period++)
		check_config(_metadata, TERM(TSC) | PERIOD(period) | THRESH(2), 4);
	EXPECT_LT(seen.types[ppt_tip_pge], seen.types[ppt_psb]);
	EXPECT_NE(0, seen.compressions[pt_ipc_update_16]);
	EXPECT_NE(0, seen.compressions[pt_ipc_update_32]);
	EXPECT_NE(0, seen.compressions[pt_ipc_sext_48]);
	EXPECT_NE(0, seen.compressions[pt_ipc_full]);
}

TEST(without_tsc)
{
	check_config(_metadata, 0, 4);
	check_config(_metadata, TERM(CYC), 4);
	EXPECT_EQ(0, seen.types[ppt_tsc]);
}

/* Returns how many of them took a TIP packet. */
static unsigned int nested_returns(u64 config, unsigned int depth)
{
	struct pt_burst_setup setup = {
		.config = config, .buffer = stream.bytes, .size = MAX_BYTES
	};
	struct pt_burst burst;
	u64 psb = 0;

	pt_burst_begin(&burst, &setup, 0x1000);
	for (u64 i = 0; i < 2ULL * depth; i++) {
		struct engine_branch branch = {
			.from = 0x1000 + 8 * i,
			.to = 0x1005 + 8 * (2 * depth - 1 - i),
			.len = 5,
			.class = i < depth ? BRANCH_CALL : BRANCH_RET,
			.taken = true,
		};

		pt_burst_add(&burst, &branch);
	}
	stream.config = config;
	stream.size = pt_burst_end(&burst, 0x1005, 1);
	memset(&seen, 0, sizeof(seen));
	return check_packets(&psb) ? U32_MAX : seen.types[ppt_tip];
}

TEST(returns_are_compressed_as_deep_as_libipt_remembers)
{
	EXPECT_EQ(0, nested_returns(0, 64));
	EXPECT_EQ(36, nested_returns(0, 100));
	EXPECT_EQ(100, nested_returns(TERM(NORETCOMP), 100));
}

TEST(the_judge_finds_planted_faults)
{
	u64 config = TERM(TSC) | TERM(CYC), psb = 0;

	make_stream(config);
	ASSERT_EQ(NULL, check_stream());
	stream.ips[stream.nr_ips / 2]++;
	EXPECT_STREQ("the path differs", check_stream());
	stream.config = config | THRESH(12);
	EXPECT_STREQ("a CYC below the threshold", check_packets(&psb));

	/* A burst that knows nothing of the one before. */
	stream.config = TERM(TSC);
	stream.size = 0;
	stream.nr_ips = 0;
	add_burst(BIT_ULL(50), 10, MAX_BYTES);
	stream.clock = (struct pt_burst_clock){};
	add_burst(1000, 10, MAX_BYTES);
	EXPECT_STREQ("time runs backwards", check_packets(&psb));
	EXPECT_STREQ("libipt's time runs backwards", check_path(0));
}

TEST(what_is_not_implemented_is_refused)
{
	EXPECT_EQ(-ERANGE, verdict_on(THRESH(13)));
	EXPECT_EQ(-ERANGE, verdict_on(PERIOD(6)));
	EXPECT_EQ(-EOPNOTSUPP, verdict_on(TERM(MTC)));
	EXPECT_EQ(-EOPNOTSUPP, verdict_on(TERM(PT)));
	EXPECT_EQ(-EINVAL, verdict_on(TERM(BRANCH)));
	EXPECT_EQ(-EINVAL, verdict_on(BIT(2)));
}

TEST_HARNESS_MAIN
