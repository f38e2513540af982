// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftests/arm64/thread.h"

struct engine *engine;
int thread_output = STDOUT_FILENO;
bool (*may_reach)(u64 addr);

static struct frame interrupted;
static unsigned int nr_stores;
static struct store {
	u64 addr, unknown;
	u8 bytes[MEMORY_LINE_SIZE];
} stores[MAX_STORES];

struct frame frame_of(ucontext_t *context)
{
	struct frame frame = { .context = &context->uc_mcontext };
	struct _aarch64_ctx *record = (void *)context->uc_mcontext.__reserved;

	for (; record->magic; record = (void *)record + record->size) {
		struct fpsimd_context *neon = (void *)record;
		struct sve_context *sve = (void *)record;

		if (record->magic == FPSIMD_MAGIC) {
			frame.neon = (u8 *)neon->vregs;
			frame.fpcr = &neon->fpcr;
		} else if (record->magic == SVE_MAGIC && record->size > sizeof(*sve)) {
			frame.sve_size = sve->vl;
			frame.z = (u8 *)sve + SVE_SIG_ZREGS_OFFSET;
			frame.p = (u8 *)sve + SVE_SIG_PREGS_OFFSET(sve_vq_from_vl(sve->vl));
		}
	}
	return frame;
}

static enum pmu_ext_stop map_page(struct engine_host *host, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	*page = (struct engine_page){ .bytes = (const u8 *)addr, .rights = right };
	return !may_reach || may_reach(addr) ? PMU_EXT_STOP_NONE : PMU_EXT_STOP_PAGE_ABSENT;
}

static struct engine_vectors vectors_of(const struct frame *frame)
{
	return (struct engine_vectors){
		frame->z ?: frame->neon, frame->p, frame->sve_size ?: ARM64_NEON_SIZE, *frame->fpcr
	};
}

static bool vector_state(struct engine_host *host, struct engine_vectors *state)
{
	*state = vectors_of(&interrupted);
	return true;
}

static void note_line(u64 addr)
{
	addr &= -MEMORY_LINE_SIZE;
	if (nr_stores < MAX_STORES && (!nr_stores || stores[nr_stores - 1].addr != addr))
		stores[nr_stores++].addr = addr;
}

static void observe(struct engine_host *host, const struct engine_access *access)
{
	if (access->store) {
		note_line(access->addr);
		note_line(access->addr + access->size - 1);
	}
}

static struct engine_host host = { .map_page = map_page, .vector_state = vector_state };

void thread_init(void)
{
	const stack_t stack = { .ss_sp = malloc(1 << 18), .ss_size = 1 << 18 };

	sigaltstack(&stack, NULL);
	engine = memset(aligned_alloc(64, engine_size()), 0, engine_size());
	engine_init(engine);
}

void thread_handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = {
		.sa_sigaction = handler,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART,
	};

	sigfillset(&action.sa_mask);
	sigaction(signal, &action, NULL);
}

void window_start(ucontext_t *context, u32 budget, bool observed)
{
	struct engine_regs regs = {
		.ip = context->uc_mcontext.pc,
		.flags = context->uc_mcontext.pstate,
		.base = { (u64)__builtin_thread_pointer() },
		.gpr[ARM64_SP] = context->uc_mcontext.sp,
	};

	memcpy(regs.gpr, context->uc_mcontext.regs, sizeof(context->uc_mcontext.regs));
	interrupted = frame_of(context);
	nr_stores = 0;
	host.observe = observed ? observe : NULL;
	engine_start(engine, &host, &regs, budget);
}

void window_end(void)
{
	host.observe = NULL;
	for (struct store *store = stores; store < stores + nr_stores; store++) {
		if (memory_load_bytes(&engine->memory, store->addr, store->bytes,
				      sizeof(store->bytes), U64_MAX, &store->unknown))
			store->unknown = U64_MAX;
	}
}

static bool same(const char *what, u64 where, u64 ours, u64 real, u64 loose)
{
	if ((ours ^ real) & ~loose)
		dprintf(thread_output, "# %s %#llx: the engine has %#llx, the CPU %#llx\n", what,
			where, ours, real);
	return !((ours ^ real) & ~loose);
}

static bool vectors_agree(const struct frame *frame, bool beyond_neon)
{
	struct engine_vectors real = vectors_of(frame);
	unsigned int size = engine->sve_size ?: ARM64_NEON_SIZE;
	bool agree = same("fpcr", 0, engine->fpcr, real.fpcr, 0);

	for (unsigned int reg = 0; reg < ARM64_NR_VECTORS; reg++) {
		for (unsigned int at = 0; at < (beyond_neon ? size : ARM64_NEON_SIZE); at += 8)
			agree &= same("vector.byte", reg << 8 | at, engine->z[reg].word[at / 8],
				      bytes_get64(real.z + reg * real.size + at), 0);
	}
	for (unsigned int reg = 0; engine->sve_size && reg < ARM64_NR_PREDICATES; reg++)
		agree &= same("predicate", reg, engine->p[reg],
			      bytes_get64(real.p + reg * size / 8), ~low_bits(size));
	return agree;
}

static bool stores_agree(void)
{
	bool agree = true;

	for (struct store *store = stores; store < stores + nr_stores; store++) {
		if (!memcmp(store->bytes, (u8 *)store->addr, sizeof(store->bytes)))
			continue;
		for (unsigned int i = 0; i < sizeof(store->bytes); i++)
			agree &= same("byte", store->addr + i, store->bytes[i],
				      ((u8 *)store->addr)[i], -(store->unknown >> i & 1));
	}
	return agree;
}

bool thread_agrees(ucontext_t *context, u64 loose, bool beyond_neon)
{
	const mcontext_t *real = &context->uc_mcontext;
	struct frame frame = frame_of(context);
	struct engine_regs ours;
	bool agree;

	engine_get_regs(engine, &ours);
	agree = same("pc", 0, ours.ip, real->pc, loose);
	agree &= same("nzcv", 0, ours.flags, real->pstate, ~(15ULL << A64_NZCV_SHIFT));
	agree &= same("sp", 0, ours.gpr[ARM64_SP], real->sp, 0);
	for (unsigned int reg = 0; reg <= ARM64_LR; reg++)
		agree &= same("register", reg, ours.gpr[reg], real->regs[reg],
			      a64_is_signed(engine, reg) ? engine->cpu.pac_mask : loose);
	if (engine->vectors_asked)
		agree &= vectors_agree(&frame, beyond_neon);
	return stores_agree() && agree;
}
