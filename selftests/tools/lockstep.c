// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a command at full speed, and now and then single-steps it beside the engine.
 *
 * After each instruction it compares the general registers, the defined flags,
 * every known byte of the vector registers, and all memory that the engine or
 * Zydis says was stored to. A second engine runs the same window in one go, as
 * the module does, and must log the same branches and end in the same state.
 *
 * Exits 1 on a mismatch, 2 if the command fails, and 4 if nothing was compared.
 */
#include <Zydis/Zydis.h>
#include <argp.h>
#include <error.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "arch/x86/lib/core/xsave.h"
#include "kmod/lib/mix.h"
#include "selftests/lib/inspect.h"
#include "user/command.h"
#include "user/lib/event/parse.h"
#include "user/lib/ptrace/host.h"
#include "user/lib/ptrace/tracer.h"

/* CF, PF, AF, ZF, SF, DF and OF. */
#define COMPARED_FLAGS	0xcd5ULL
#define MAX_BRANCHES	320
#define WINDOW_BUDGET	8192
#define MAX_STORES	64
#define MAX_REPORTS	10
#define CHUNK		64

enum plant { PLANT_NONE, PLANT_GPR, PLANT_FLAG, PLANT_VECTOR, PLANT_STORE, PLANT_BRANCH };

static const char *const plant_names[] = { "none", "gpr", "flag", "vector", "store", "branch" };

struct range {
	u64 addr, size;
};

static struct lockstep {
	struct tracer tracer;
	u64 seed, burst, mean_period;
	enum plant plant;	/* spoils the engine's side, to show that we notice */
	u64 insns, vector_insns, stored_bytes, windows, bursts, mismatches;

	pid_t tid;
	struct traced_host *stepper, *runner;
	struct engine_regs cpu;
	struct engine_vectors start_vectors;
	struct arch_vector_room *start_room, *step_room;
	struct x86_xsave_layout layout;
	ZydisDisassembledInstruction insn;
	struct range stores[MAX_STORES];
	unsigned int nr_stores;

	/* What the runner made of this window. */
	struct engine_branch branches[MAX_BRANCHES];
	unsigned int nr_branches, next_branch;
} state = { .seed = 1, .burst = 1000, .mean_period = 10000000 };

static __printf(1, 2) bool mismatch(const char *format, ...)
{
	va_list args;

	if (++state.mismatches > MAX_REPORTS)
		return false;
	fprintf(stderr, "mismatch after %lx: %s: ", state.insn.runtime_address, state.insn.text);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	return false;
}

static ssize_t peek(u64 addr, void *buf, size_t size)
{
	struct iovec local = { buf, size }, remote = { (void *)addr, size };

	return process_vm_readv(state.tid, &local, 1, &remote, 1, 0);
}

static void read_cpu(void)
{
	struct arch_stop stop = {};

	if (!arch_stop_read(state.tid, false, &stop))
		error(EXIT_BAD_INPUT, errno, "thread %d", state.tid);
	state.cpu = stop.regs;
}

/* Leaves the report for the tracer to take. */
static int await_stop(pid_t tid)
{
	siginfo_t info;

	if (waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL))
		return -1;
	return info.si_code == CLD_TRAPPED ? info.si_status : -1;
}

/* Another thread's store would look like a mistake of the engine's. */
static int hold_sibling(pid_t tid, void *context)
{
	if (tid != state.tid && !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL))
		await_stop(tid);
	return 0;
}

/* Returns SIGTRAP, or what else the thread stopped for. */
static int step_cpu(void)
{
	bool repeats = state.insn.info.meta.category == ZYDIS_CATEGORY_STRINGOP;
	int status;

	do {
		ptrace(PTRACE_SINGLESTEP, state.tid, NULL, NULL);
		status = await_stop(state.tid);
		if (status == SIGTRAP)
			read_cpu();
	} while (status == SIGTRAP && repeats && state.cpu.ip == state.insn.runtime_address);
	return status;
}

/* False for an instruction that stepping would change, or that may block. */
static bool fetch_steppable(void)
{
	u8 bytes[X86_MAX_INSN_LEN];
	ssize_t size = peek(state.cpu.ip, bytes, sizeof(bytes));
	const ZydisDecodedInstruction *info = &state.insn.info;

	if (size <= 0 || !ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64,
							     state.cpu.ip, bytes, size,
							     &state.insn)))
		return false;
	return info->meta.category != ZYDIS_CATEGORY_SYSCALL &&
	       info->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       info->mnemonic != ZYDIS_MNEMONIC_PUSHFQ && info->mnemonic != ZYDIS_MNEMONIC_POPFQ;
}

static void note_store(u64 addr, u64 size)
{
	struct range *last = &state.stores[state.nr_stores ? state.nr_stores - 1 : 0];

	if (state.nr_stores && last->addr + last->size == addr)
		last->size += size;
	else if (state.nr_stores < MAX_STORES)
		state.stores[state.nr_stores++] = (struct range){ addr, size };
}

static void observe(struct engine_host *host, const struct engine_access *access)
{
	if (access->store)
		note_store(access->addr, access->size);
}

static u64 address_part(ZydisRegister reg)
{
	if (reg == ZYDIS_REGISTER_RIP)
		return state.cpu.ip + state.insn.info.length;
	return reg == ZYDIS_REGISTER_NONE ? 0 : state.cpu.gpr[ZydisRegisterGetId(reg) & 15];
}

/* A store that the engine leaves out is not observed, so ask Zydis too. */
static void note_decoded_store(const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *mem = &operand->mem;
	u64 size = operand->size / 8, addr;
	u8 byte;

	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || mem->type != ZYDIS_MEMOP_TYPE_MEM ||
	    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) || !size)
		return;
	addr = address_part(mem->base) + address_part(mem->index) * mem->scale + mem->disp.value;
	if (mem->segment == ZYDIS_REGISTER_FS)
		addr += state.cpu.base[X86_FS];
	if (mem->segment == ZYDIS_REGISTER_GS)
		addr += state.cpu.base[X86_GS];
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
	    mem->base == ZYDIS_REGISTER_RSP)
		addr -= size;
	/* Have the pages copied before the CPU writes to them. */
	engine_read(state.stepper->engine, addr, &byte, 1);
	engine_read(state.stepper->engine, addr + size - 1, &byte, 1);
	note_store(addr, size);
}

static bool compare_chunk(struct engine *engine, u64 addr, unsigned int size)
{
	u8 real[CHUNK], byte;

	if (peek(addr, real, size) != size)
		return true;
	for (unsigned int i = 0; i < size; i++) {
		if (!engine_read(engine, addr + i, &byte, 1))
			continue;
		byte ^= state.plant == PLANT_STORE;
		state.stored_bytes++;
		if (byte != real[i])
			return mismatch("byte at %llx is %x, not %x", addr + i, real[i], byte);
	}
	return true;
}

static bool compare_stores(struct engine *engine)
{
	for (const struct range *store = state.stores; store < state.stores + state.nr_stores;
	     store++)
		for (u64 done = 0; done < store->size; done += CHUNK)
			if (!compare_chunk(engine, store->addr + done,
					   MIN(store->size - done, CHUNK)))
				return false;
	return true;
}

static bool compare_regs(const struct engine *engine, const char *who)
{
	struct engine_regs regs;
	u64 defined = COMPARED_FLAGS & ~engine_get_regs(engine, &regs);

	regs.gpr[X86_R15] ^= state.plant == PLANT_GPR;
	regs.flags ^= state.plant == PLANT_FLAG;
	if (regs.ip != state.cpu.ip)
		return mismatch("%s: ip is %llx, not %llx", who, state.cpu.ip, regs.ip);
	for (int i = 0; i < X86_NR_GPRS; i++)
		if (regs.gpr[i] != state.cpu.gpr[i])
			return mismatch("%s: %s is %llx, not %llx", who,
					ZydisRegisterGetString(ZYDIS_REGISTER_RAX + i),
					state.cpu.gpr[i], regs.gpr[i]);
	if ((regs.flags ^ state.cpu.flags) & defined)
		return mismatch("%s: flags are %llx, not %llx", who, state.cpu.flags & defined,
				regs.flags & defined);
	if (regs.base[X86_FS] != state.cpu.base[X86_FS] ||
	    regs.base[X86_GS] != state.cpu.base[X86_GS])
		return mismatch("%s: a segment base differs", who);
	return true;
}

static void copy_part(void *to, const u8 *component, size_t index, size_t size)
{
	if (component)
		memcpy(to, component + index * size, size);
}

static bool compare_vector(struct engine *engine, const struct engine_vectors *cpu, int reg)
{
	u8 real[X86_VECTOR_SIZE] = { 0 }, bytes[X86_VECTOR_SIZE];
	u64 known = x86_engine_vector(engine, reg, bytes);

	if (reg < 16) {
		copy_part(real, cpu->xmm, reg, 16);
		copy_part(real + 16, cpu->ymm_high, reg, 16);
		copy_part(real + 32, cpu->zmm_high, reg, 32);
	} else {
		copy_part(real, cpu->zmm_16_31, reg - 16, 64);
	}
	bytes[0] ^= state.plant == PLANT_VECTOR;
	if (!memcmp(bytes, real, sizeof(real)))
		return true;
	for (int i = 0; i < X86_VECTOR_SIZE; i++)
		if (known & BIT_ULL(i) && bytes[i] != real[i])
			return mismatch("byte %d of zmm%d is %x, not %x", i, reg, real[i],
					bytes[i]);
	return true;
}

static bool compare_vectors(struct engine *engine)
{
	bool evex = state.layout.enabled & BIT(X86_XSAVE_OPMASK);
	struct engine_vectors cpu;
	u32 mxcsr, known;

	if (!arch_vectors_read(state.tid, state.step_room, &cpu))
		return mismatch("the vector registers cannot be read");
	for (int reg = 0; reg < (evex ? X86_NR_VECTORS : 16); reg++)
		if (!compare_vector(engine, &cpu, reg))
			return false;
	for (int reg = 0; evex && reg < X86_NR_OPMASKS; reg++) {
		u64 real = 0, value, known_bits = x86_engine_opmask(engine, reg, &value);

		copy_part(&real, cpu.opmask, reg, sizeof(real));
		if ((value ^ real) & known_bits)
			return mismatch("k%d is %llx, not %llx", reg, real, value);
	}
	known = x86_engine_mxcsr(engine, &mxcsr);
	if ((mxcsr ^ cpu.mxcsr) & known)
		return mismatch("mxcsr is %x, not %x", cpu.mxcsr & known, mxcsr & known);
	return true;
}

static bool compare_branch(const struct engine_branch *stepped)
{
	bool is_branch = state.insn.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
	const struct engine_branch *logged = &state.branches[state.next_branch];
	u64 from = state.insn.runtime_address, planted = state.plant == PLANT_BRANCH;

	if (is_branch != !!stepped->class)
		return mismatch("the engine gives it branch class %d", stepped->class);
	if (!is_branch)
		return true;
	if (state.next_branch++ == state.nr_branches)
		return mismatch("the log lacks this branch");
	if (logged->from != from || logged->to + planted != state.cpu.ip ||
	    logged->class != stepped->class || logged->taken != stepped->taken ||
	    logged->len != state.insn.info.length ||
	    (!logged->taken && state.cpu.ip != from + logged->len))
		return mismatch("the log has %llx -> %llx, class %d, taken %d", logged->from,
				logged->to, logged->class, logged->taken);
	return true;
}

/* The CPU has moved on by the time that a comparison makes the engine ask. */
static bool start_vector_state(struct engine_host *host, struct engine_vectors *vectors)
{
	*vectors = state.start_vectors;
	return true;
}

static void start_window(const struct traced_thread *thread)
{
	struct engine_branch_log log = {
		.entries = state.branches,
		/* Mostly short, since many places show more than a few long runs. */
		.capacity = 1 + draw_below(&state.seed, MAX_BRANCHES >> draw_below(&state.seed, 5)),
		.classes = U32_MAX,
		.not_taken = true,
	};

	arch_vectors_read(state.tid, state.start_room, &state.start_vectors);
	traced_host_attach(state.runner, thread->space, state.tid);
	engine_start(state.runner->engine, &state.runner->host, &state.cpu, WINDOW_BUDGET);
	engine_run(state.runner->engine, &log);
	state.nr_branches = log.count;
	state.next_branch = 0;
	traced_host_attach(state.stepper, thread->space, state.tid);
	engine_start(state.stepper->engine, &state.stepper->host, &state.cpu, WINDOW_BUDGET);
	state.windows++;
}

static bool uses_vectors(void)
{
	for (int i = 0; i < state.insn.info.operand_count_visible; i++)
		if (state.insn.operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    state.insn.operands[i].reg.value >= ZYDIS_REGISTER_XMM0 &&
		    state.insn.operands[i].reg.value <= ZYDIS_REGISTER_ZMM31)
			return true;
	return false;
}

enum progress {
	GO_ON,
	END_WINDOW,
	END_BURST,
	THREAD_MOVED_ON,	/* it has stopped for something else */
};

static enum progress step_both(void)
{
	struct engine *engine = state.stepper->engine;
	struct engine_branch branch;
	int status;

	if (!fetch_steppable())
		return END_BURST;
	state.nr_stores = 0;
	if (engine_step(engine, &branch) != PMU_EXT_STOP_NONE)
		return END_WINDOW;
	for (int i = 0; i < state.insn.info.operand_count; i++)
		note_decoded_store(&state.insn.operands[i]);
	status = step_cpu();
	if (status == SIGSEGV || status == SIGBUS || status == SIGILL || status == SIGFPE)
		mismatch("the CPU faults with SIG%s", sigabbrev_np(status));
	if (status != SIGTRAP)
		return THREAD_MOVED_ON;
	state.insns++;
	state.vector_insns += uses_vectors();
	if (!compare_regs(engine, "stepped") || !compare_stores(engine) ||
	    !compare_vectors(engine) || !compare_branch(&branch))
		return END_BURST;
	return GO_ON;
}

/* Lets the CPU alone pass an instruction at which the engine stops. */
static enum progress pass_instruction(void)
{
	if (!fetch_steppable() || state.insn.info.attributes & ZYDIS_ATTRIB_HAS_REP)
		return END_BURST;
	return step_cpu() == SIGTRAP ? END_WINDOW : THREAD_MOVED_ON;
}

static enum progress check_window(const struct traced_thread *thread)
{
	struct engine *runner = state.runner->engine, *stepper = state.stepper->engine;
	enum progress progress = GO_ON;

	start_window(thread);
	if (!engine_insns(runner))
		return pass_instruction();
	while (progress == GO_ON && engine_insns(stepper) < engine_insns(runner))
		progress = step_both();
	if (progress == END_WINDOW && !engine_insns(stepper))
		return pass_instruction();
	if (progress != GO_ON)
		return progress;
	if (state.next_branch != state.nr_branches)
		mismatch("the log has a branch too many");
	return compare_regs(runner, "run") && compare_stores(runner) && compare_vectors(runner) ?
	       END_WINDOW : END_BURST;
}

static enum tick_result on_tick(struct tracer *tracer, struct traced_thread *thread,
				const struct arch_stop *stop, u64 ran)
{
	u64 first = state.insns + state.windows;
	enum progress progress;

	if (!stop->native || state.mismatches >= MAX_REPORTS)
		return TICK_RESUME;
	state.tid = thread->tid;
	state.bursts++;
	proc_walk_tasks(thread->pid, hold_sibling, NULL);
	state.cpu = stop->regs;
	do {
		progress = check_window(thread);
	} while (progress == END_WINDOW && state.insns + state.windows - first < state.burst);

	/* The steps have been charged to the thread, and must not bring the next tick on. */
	tracer->pace.period = state.mean_period / 2 + draw_below(&state.seed, state.mean_period);
	traced_clock_close(&thread->clock);
	traced_clock_open(&thread->clock, &tracer->pace, thread->tid);
	return progress == THREAD_MOVED_ON ? TICK_MOVED_ON : TICK_RESUME;
}

static u64 argument(const char *text, u64 max, struct argp_state *parser)
{
	u64 value;

	if (!number_parse(text, &value) || !value || value > max)
		argp_error(parser, "'%s' is not a number from 1 to %llu", text, max);
	return value;
}

static error_t parse_option(int key, char *arg, struct argp_state *parser)
{
	switch (key) {
	case 's':
		state.seed = argument(arg, U64_MAX, parser);
		return 0;
	case 'b':
		state.burst = argument(arg, U32_MAX, parser);
		return 0;
	case 'p':
		state.mean_period = argument(arg, 1000000, parser) * 1000;
		return 0;
	case 'f':
		for (state.plant = 0; strcmp(arg, plant_names[state.plant]); state.plant++)
			if (state.plant == PLANT_BRANCH)
				argp_error(parser, "no fault is called '%s'", arg);
		return 0;
	case ARGP_KEY_ARGS:
		state.tracer.argv = parser->argv + parser->next;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_usage(parser);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* A step is several times quicker if it needs no other CPU, and rseq's cpu_id holds still. */
static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "seed", 's', "N", 0, "for the periods and the lengths of windows (1)", 0 },
		{ "burst", 'b', "N", 0, "instructions to step at each tick (1000)", 0 },
		{ "period", 'p', "US", 0, "mean CPU time between ticks (10000)", 0 },
		{ "fault", 'f', "KIND", 0, "plant one: gpr, flag, vector, store or branch", 0 },
		{ 0 }
	};
	static const struct argp argp = {
		options, parse_option, "COMMAND...",
		"Compare the engine with the CPU, instruction by instruction.",
		NULL, NULL, NULL
	};
	struct failure why;

	argp_err_exit_status = EXIT_BAD_INPUT;
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, NULL);
	stay_on_this_cpu();
	x86_xsave_probe(&state.layout);
	state.start_room = arch_vector_room_new();
	state.step_room = arch_vector_room_new();
	state.runner = traced_host_new();
	state.stepper = traced_host_new();
	state.runner->host.vector_state = start_vector_state;
	state.stepper->host.vector_state = start_vector_state;
	state.stepper->host.observe = observe;
	state.tracer.pace.period = state.mean_period;
	state.tracer.tick = on_tick;
	if (tracer_run(&state.tracer, &why))
		error(EXIT_BAD_INPUT, 0, "%s", why.text);

	fprintf(stderr, "%llu instructions (%llu vector), %llu stored bytes, ", state.insns,
		state.vector_insns, state.stored_bytes);
	fprintf(stderr, "%llu windows, %llu bursts: %llu mismatches\n", state.windows,
		state.bursts, state.mismatches);
	if (state.mismatches)
		return EXIT_CHECK_FAILED;
	if (state.tracer.wait_status)
		error(EXIT_BAD_INPUT, 0, "%s failed", state.tracer.argv[0]);
	return state.insns ? EXIT_FINE : EXIT_NOTHING_CHECKED;
}
