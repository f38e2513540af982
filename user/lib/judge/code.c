// SPDX-License-Identifier: GPL-2.0
/* Reads the sampled process's code, and searches it for a way between two addresses. */
#include "user/lib/judge/case.h"

/* A search gives up after this many instructions, or this many branch targets. */
#define MAX_STEPS	(1 << 16)
#define MAX_STARTS	256

struct search {
	const struct path_query *query;
	struct path path;
	u64 starts[MAX_STARTS];
	unsigned int nr_starts;
	unsigned int steps;
};

static struct insn decode(struct judge *judge, const struct insn_bytes *code)
{
	struct cached_insn *cached;

	/* The end of a mapping can cut an instruction that is whole in another. */
	if (code->size < DISASM_MAX_LEN)
		return disasm_insn(code);
	cached = &judge->insns[hash_bits((uintptr_t)code->bytes, JUDGE_INSN_CACHE_BITS)];
	if (cached->bytes != code->bytes)
		*cached = (struct cached_insn){ code->bytes, disasm_insn(code) };
	return cached->insn;
}

static void decode_site(struct judge *judge, struct site *site)
{
	if (site->addr & (judge->machine->alignment - 1))
		site->insn = (struct insn){ .class = INSN_INVALID };
	else
		site->insn = decode(judge, &site->code);
	if (site->insn.class == INSN_UNKNOWN)
		site->obstacle.reason = REASON_UNKNOWN_INSN;
}

/* False if the file's code is not to be judged, as that of a namesake on another machine. */
static bool find_arch(struct judge *judge, struct image *image, enum perf_arch *arch)
{
	unsigned int elf_machine = image_machine(image);
	const char *lacked;

	if (judge->machine_assumed && machine_for_elf(elf_machine)) {
		judge->machine = machine_for_elf(elf_machine);
		judge->machine_assumed = false;
	}
	*arch = machine_runs(judge->machine, elf_machine);
	lacked = disasm_lacks(*arch);
	if (lacked)
		judge->lacked = lacked;
	return *arch != PERF_ARCH_OTHER && !lacked;
}

static bool find_kernel_code(struct judge *judge, u64 addr, struct insn_bytes *bytes)
{
	if (!judge->kernel || !judge_is_kernel_window(judge))
		return false;
	bytes->arch = judge->machine->arch;
	bytes->bytes = kernel_text_bytes(judge->kernel, addr, &bytes->size);
	return bytes->bytes;
}

static struct obstacle find_code(struct judge *judge, u64 addr, struct insn_bytes *bytes)
{
	unsigned int mode = judge_cpumode(judge);
	enum image_status status;
	struct code code;

	if (!judge->machine)
		return (struct obstacle){ .reason = REASON_FOREIGN };
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return (struct obstacle){ .reason = REASON_GUEST };
	status = maps_code(judge->maps, judge->sample->pid, addr, &code);
	/* Old recordings start the kernel's mapping at 0. */
	if (status == IMAGE_KERNEL && !judge->machine->narrow && !is_kernel_address(addr))
		status = IMAGE_UNMAPPED;
	if (status == IMAGE_KERNEL && find_kernel_code(judge, addr, bytes))
		return (struct obstacle){};
	if (status == IMAGE_KERNEL || status == IMAGE_UNMAPPED)
		code.image = NULL;
	if (status)
		return (struct obstacle){ (enum judge_reason)status, code.image };
	if (!find_arch(judge, code.image, &bytes->arch))
		return (struct obstacle){ REASON_FOREIGN, code.image };
	/* The bytes may run on into the next mapping, as after an mprotect() of a part. */
	image_bytes(code.image, code.offset, &bytes->size);
	bytes->size = MIN(bytes->size, code.size + DISASM_MAX_LEN);
	bytes->bytes = code.bytes;
	return (struct obstacle){};
}

struct site judge_site(struct judge *judge, u64 addr)
{
	struct site site = { .addr = addr };

	site.obstacle = find_code(judge, addr, &site.code);
	if (!site.obstacle.reason)
		decode_site(judge, &site);
	return site;
}

static void advance(struct judge *judge, struct site *site)
{
	unsigned int len = site->insn.len;

	if (site->code.size <= len + DISASM_MAX_LEN) {
		*site = judge_site(judge, site->addr + len);
		return;
	}
	site->addr += len;
	site->code.bytes += len;
	site->code.size -= len;
	decode_site(judge, site);
}

bool judge_follows_call(struct judge *judge, u64 addr)
{
	for (unsigned int len = 2; len <= DISASM_MAX_LEN; len++) {
		struct site site = judge_site(judge, addr - len);

		if (!site.obstacle.reason && site.insn.len == len &&
		    (site.insn.class == INSN_CALL || site.insn.class == INSN_IND_CALL))
			return true;
	}
	return false;
}

static void lose_track(struct search *search, struct obstacle obstacle)
{
	if (!search->path.obstacle.reason)
		search->path.obstacle = obstacle;
}

static void add_start(struct search *search, u64 addr)
{
	for (unsigned int i = 0; i < search->nr_starts; i++)
		if (search->starts[i] == addr)
			return;
	if (search->nr_starts < MAX_STARTS)
		search->starts[search->nr_starts++] = addr;
	else
		lose_track(search, (struct obstacle){ .reason = REASON_FILTERED });
}

/* Notes where else the instruction can go unrecorded. Returns whether the next may run. */
static bool pass(struct search *search, const struct site *site)
{
	unsigned int class = site->insn.class;

	if (class == INSN_SYSCALL || class == INSN_INT)
		return search->query->passes_kernel;
	if (BIT(class) & INSN_BRANCHES & ~search->query->recorded) {
		if (BIT(class) & INSN_DIRECT)
			add_start(search, insn_target(&site->insn, site->addr));
		else
			lose_track(search, (struct obstacle){ .reason = REASON_FILTERED });
	}
	return class == INSN_PLAIN || class == INSN_COND;
}

/* Returns whether the code runs straight from @start to the goal. */
static bool run_from(struct judge *judge, struct search *search, u64 start)
{
	struct site site = judge_site(judge, start);
	struct path *path = &search->path;
	bool pushed = false;

	for (; site.addr != search->query->goal; advance(judge, &site)) {
		if (!site.obstacle.reason && ++search->steps > MAX_STEPS)
			site.obstacle.reason = REASON_FILTERED;
		if (site.obstacle.reason) {
			lose_track(search, site.obstacle);
			return false;
		}
		if (!pass(search, &site)) {
			path->blocker = path->blocker ?: site.addr;
			return false;
		}
		pushed = site.insn.pushes;
		path->redirects_return |= site.insn.redirects_return;
	}
	path->redirects_return |= pushed;
	return true;
}

static struct path find_path(struct judge *judge, const struct path_query *query)
{
	struct search search = { .query = query };

	add_start(&search, query->start);
	for (unsigned int i = 0; i < search.nr_starts; i++) {
		if (run_from(judge, &search, search.starts[i])) {
			search.path.verdict = VERDICT_RIGHT;
			return search.path;
		}
	}
	search.path.verdict = search.path.obstacle.reason ? VERDICT_UNCHECKED : VERDICT_WRONG;
	return search.path;
}

struct path judge_path(struct judge *judge, const struct path_query *query)
{
	unsigned int slot = hash_bits(query->start * 31 + query->goal, JUDGE_PATH_CACHE_BITS);
	struct cached_path *cached = &judge->paths[slot];
	u64 generation = maps_generation(judge->maps);
	struct insn_bytes unused;
	struct obstacle obstacle = find_code(judge, query->start, &unused);

	/* An empty run proves nothing about code that is not there. */
	if (obstacle.reason)
		return (struct path){ .verdict = VERDICT_UNCHECKED, .obstacle = obstacle };
	if (!cached->valid || cached->generation != generation ||
	    cached->pid != judge->sample->pid || memcmp(&cached->query, query, sizeof(*query)) != 0)
		*cached = (struct cached_path){
			.query = *query,
			.generation = generation,
			.pid = judge->sample->pid,
			.valid = true,
			.path = find_path(judge, query),
		};
	return cached->path;
}
