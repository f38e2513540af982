// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/record.h"

#include <asm/perf_regs.h>
#include <sys/mman.h>

#include "arch/x86/lib/formats/ibs_decode.h"
#include "kmod/lib/access/tag.h"
#include "kmod/lib/branch/balance.h"
#include "kmod/lib/engine.h"
#include "user/lib/util/must.h"
#include "user/lib/ptrace/host.h"
#include "user/lib/ptrace/tracer.h"

/* A stop takes tens of microseconds, so a shorter period would be mostly stops. */
#define MIN_PERIOD_NS	100000

#define MEMORY_FIELDS	(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
#define SERVED_FIELDS	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
			 PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
			 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | \
			 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_WEIGHT_TYPE | \
			 MEMORY_FIELDS)
/* The kernel does not sample the data segment registers either. */
#define SERVED_REGS	(GENMASK_ULL(PERF_REG_X86_SS, 0) | \
			 GENMASK_ULL(PERF_REG_X86_R15, PERF_REG_X86_R8))

struct recorder {
	struct tracer tracer;
	struct traced_map_listener listener;
	struct traced_record *record;
	const struct perf_event_attr *attr;
	struct traced_host *host;
	struct lbr_request lbr;
	struct lbr_ring ring;
	struct lbr_balance balance;
	u8 false_starts;
	struct ibs_tagger *tagger;

	/* The sample that is being made. */
	struct perf_record sample;
	struct engine_regs regs;
	struct perf_branch_entry branches[PMU_EXT_LBR_MAX_DEPTH];
	u64 chain[1 + PERF_MAX_STACK_DEPTH];
	u64 user_regs[PERF_REG_X86_64_MAX], intr_regs[PERF_REG_X86_64_MAX];
};

static struct recorder *recorder_of(struct tracer *tracer)
{
	return container_of(tracer, struct recorder, tracer);
}

static struct perf_sample sample_id(const struct recorder *recorder)
{
	const struct traced_thread *thread = recorder->tracer.current;

	return (struct perf_sample){
		.id = recorder->record->id,
		.stream_id = recorder->record->id,
		.pid = thread->pid,
		.tid = thread->tid,
		.time = traced_now(),
		.cpu = thread->clock.cpu,
	};
}

static void emit(struct recorder *recorder, const struct perf_record *record)
{
	if (perf_writer_compose(recorder->record->writer, recorder->attr, record))
		recorder->tracer.quit = true;
}

static void on_mapped(void *context, const struct perf_mmap *map)
{
	struct recorder *recorder = context;
	struct perf_record record = {
		.type = PERF_RECORD_MMAP2,
		.misc = PERF_RECORD_MISC_USER,
		.sample = sample_id(recorder),
		.mmap = *map,
	};

	if (!(map->prot & PROT_EXEC))
		record.misc |= PERF_RECORD_MISC_MMAP_DATA;
	record.mmap.pid = record.sample.pid;
	record.mmap.tid = record.sample.tid;
	emit(recorder, &record);
}

static void on_event(struct tracer *tracer, struct traced_thread *thread, enum traced_event event)
{
	struct recorder *recorder = recorder_of(tracer);
	struct perf_record record = { .sample = sample_id(recorder) };

	if (event == TRACED_FORK || event == TRACED_EXIT) {
		record.type = event == TRACED_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT;
		record.task = (struct perf_task){
			.pid = thread->pid,
			.tid = thread->tid,
			.ppid = thread->parent_pid,
			.ptid = thread->parent_tid,
			.time = record.sample.time,
		};
	} else {
		record.type = PERF_RECORD_COMM;
		record.comm = (struct perf_comm){
			.pid = thread->pid,
			.tid = thread->tid,
			.exec = event == TRACED_EXEC,
			.name = thread->clock.name,
		};
	}
	emit(recorder, &record);
}

static void on_round(struct tracer *tracer)
{
	const struct traced_record *record = recorder_of(tracer)->record;

	if (perf_writer_round(record->writer))
		tracer->quit = true;
	if (record->progress)
		record->progress(record->context);
}

/* Reads the frames as the engine sees them now. */
static void take_call_chain(void *context, const struct engine_regs *regs)
{
	struct recorder *recorder = context;

	if (recorder->attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		recorder->sample.sample.nr_callchain =
			1 + engine_unwind(recorder->host->engine, regs, recorder->chain + 1,
					  PERF_MAX_STACK_DEPTH);
}

static void take_access(struct recorder *recorder)
{
	struct perf_sample *sample = &recorder->sample.sample;
	/* Timing a load would measure our copy of the page, so none is timed. */
	const struct ibs_request request = {
		.filter = { .loads = true, .stores = true },
		.budget = PMU_EXT_IBS_DEFAULT_BUDGET,
		.seed = traced_now(),
		.tagged = take_call_chain,
		.context = recorder,
	};
	struct ibs_sample access;
	struct ibs_op op;

	ibs_tag(recorder->tagger, recorder->host->engine, &recorder->host->host, &recorder->regs,
		&request, &op);
	ibs_decode(&op.ibs, IBS_TRAITS_EMULATED, &access);
	recorder->regs = op.regs;
	sample->addr = access.addr;
	sample->data_src = access.data_src;
}

static void take_branches(struct recorder *recorder)
{
	struct engine *engine = recorder->host->engine;
	const struct lbr_window parts = {
		.engine = engine,
		.host = &recorder->host->host,
		.regs = &recorder->regs,
		.ring = &recorder->ring,
		.balance = &recorder->balance,
	};
	unsigned int nr;

	lbr_run_window(&parts, &recorder->lbr, recorder->branches, &nr);
	recorder->sample.sample.nr_branches = nr;
	engine_get_regs(engine, &recorder->regs);
}

static void run_window(struct recorder *recorder, const struct traced_thread *thread)
{
	struct traced_host *host = recorder->host;
	u64 fields = recorder->attr->sample_type;

	traced_host_attach(host, thread->space, thread->tid);
	if (fields & MEMORY_FIELDS) {
		take_access(recorder);
		return;
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		take_branches(recorder);
	else
		engine_start(host->engine, &host->host, &recorder->regs, 0);
	take_call_chain(recorder, &recorder->regs);
}

static struct perf_regs pick_regs(const struct engine_regs *regs, const struct user_regs_struct *user,
				  u64 mask, u64 *values)
{
	const u64 *gpr = regs->gpr;
	const u64 all[PERF_REG_X86_64_MAX] = {
		gpr[X86_RAX], gpr[X86_RBX], gpr[X86_RCX], gpr[X86_RDX],
		gpr[X86_RSI], gpr[X86_RDI], gpr[X86_RBP], gpr[X86_RSP],
		regs->ip, regs->flags, user->cs, user->ss,
		[PERF_REG_X86_R8] = gpr[X86_R8], gpr[X86_R9], gpr[X86_R10], gpr[X86_R11],
		gpr[X86_R12], gpr[X86_R13], gpr[X86_R14], gpr[X86_R15],
	};
	unsigned int nr = 0;

	for (unsigned int reg = 0; reg < PERF_REG_X86_64_MAX; reg++)
		if (mask & BIT_ULL(reg))
			values[nr++] = all[reg];
	return (struct perf_regs){
		.abi = user->cs == TRACED_USER_CS ? PERF_SAMPLE_REGS_ABI_64 :
						    PERF_SAMPLE_REGS_ABI_32,
		.mask = mask,
		.values = values,
	};
}

static void start_sample(struct recorder *recorder, const struct user_regs_struct *user)
{
	struct ibs_sample nothing;
	struct pmu_ext_ibs_regs ibs;

	ibs_regs_init(&ibs, user->rip);
	ibs_decode(&ibs, IBS_TRAITS_EMULATED, &nothing);
	traced_regs(user, &recorder->regs);
	recorder->chain[0] = PERF_CONTEXT_USER;
	recorder->chain[1] = user->rip;
	recorder->sample.type = PERF_RECORD_SAMPLE;
	recorder->sample.misc = PERF_RECORD_MISC_USER;
	recorder->sample.sample = sample_id(recorder);
	recorder->sample.sample.data_src = nothing.data_src;
	recorder->sample.sample.branches = recorder->branches;
	recorder->sample.sample.callchain = recorder->chain;
	recorder->sample.sample.nr_callchain = 2;
}

/* The window has announced the mappings that it used, which need not hold these. */
static void announce_mappings(const struct recorder *recorder, struct traced_space *space)
{
	const struct perf_sample *sample = &recorder->sample.sample;
	struct perf_mmap map;

	traced_space_find(space, recorder->regs.ip, &map);
	if (sample->addr)
		traced_space_find(space, sample->addr, &map);
	for (u64 i = 2; i < sample->nr_callchain; i++)
		traced_space_find(space, sample->callchain[i], &map);
}

static enum tick_result on_tick(struct tracer *tracer, struct traced_thread *thread,
				const struct user_regs_struct *user, u64 ran)
{
	struct recorder *recorder = recorder_of(tracer);
	const struct perf_event_attr *attr = recorder->attr;
	struct perf_sample *sample = &recorder->sample.sample;

	start_sample(recorder, user);
	if (user->cs == TRACED_USER_CS)
		run_window(recorder, thread);
	else
		traced_space_begin(thread->space, thread->tid);
	announce_mappings(recorder, thread->space);

	sample->time = traced_now();
	sample->ip = recorder->regs.ip;
	sample->period = ran;
	sample->user_regs = pick_regs(&recorder->regs, user, attr->sample_regs_user,
				      recorder->user_regs);
	sample->intr_regs = pick_regs(&recorder->regs, user, attr->sample_regs_intr,
				      recorder->intr_regs);
	return TICK_RESUME;
}

static void after_tick(struct tracer *tracer, struct traced_thread *thread)
{
	struct recorder *recorder = recorder_of(tracer);

	if (!traced_cache_confirm(recorder->host->cache, thread->tid))
		return;
	if (!(recorder->attr->sample_type & PERF_SAMPLE_BRANCH_STACK) ||
	    !lbr_is_false_start(&recorder->false_starts, recorder->sample.sample.nr_branches))
		emit(recorder, &recorder->sample);
}

static int read_lbr_request(const struct traced_record *record, struct lbr_request *request,
			    struct failure *why)
{
	struct perf_event_attr attr = *record->attr;

	attr.config = 0;
	attr.config1 = 0;
	attr.config2 = 0;
	PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_DEPTH, record->depth);
	PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_SKIP, record->skip);
	PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_NOSKIP, record->noskip);
	PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_BALANCE, record->balance);
	PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_MODEL, record->model);
	PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_BUDGET, record->budget);
	/* As the kernel does, take the privilege from the event if the filter names none. */
	if (!(attr.branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL))
		attr.branch_sample_type |= PERF_SAMPLE_BRANCH_USER;

	switch (lbr_request_init(request, &attr)) {
	case 0:
		return 0;
	case -ERANGE:
		return fail(why, "depth is at most %d, or what the model holds, and skip %d",
			    PMU_EXT_LBR_MAX_DEPTH, PMU_EXT_LBR_MAX_SKIP);
	case -EINVAL:
		return fail(why, "the event's terms or branch filters contradict each other");
	default:
		return fail(why, "no kernel branches, call stacks or transactions can be sampled");
	}
}

static int check_event(const struct perf_event_attr *attr, u64 period, struct failure *why)
{
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && attr->sample_type & MEMORY_FIELDS)
		return fail(why, "a sample holds branches or an address, not both: record twice");
	if (attr->sample_type & ~SERVED_FIELDS)
		return fail(why, "ptrace gives no physical address, page size, raw data or stack");
	if ((attr->sample_regs_user | attr->sample_regs_intr) & ~SERVED_REGS)
		return fail(why, "only the general registers, ip, flags, cs and ss can be sampled");
	if (period < MIN_PERIOD_NS)
		return fail(why, "without the module the rate is at most %d Hz: a period of %d ns",
			    1000000000 / MIN_PERIOD_NS, MIN_PERIOD_NS);
	return 0;
}

int traced_record_run(struct traced_record *record, struct failure *why)
{
	const struct perf_event_attr *attr = record->attr;
	struct recorder recorder = {
		.tracer = {
			.argv = record->argv,
			.pids = record->pids,
			.nr_pids = record->nr_pids,
			.period = attr->freq ? 1000000000 / MAX(attr->sample_freq, 1) :
					       attr->sample_period,
			.no_inherit = !attr->inherit,
			.listener = &recorder.listener,
			.tick = on_tick,
			.after_tick = after_tick,
			.event = on_event,
			.round = on_round,
		},
		.listener = { on_mapped, &recorder, attr->mmap_data },
		.record = record,
		.attr = attr,
	};
	int result;

	record->wait_status = 0;
	if (check_event(attr, recorder.tracer.period, why) ||
	    read_lbr_request(record, &recorder.lbr, why))
		return -1;
	recorder.host = traced_host_new();
	recorder.host->cache = traced_cache_new();
	recorder.tagger = must(malloc(ibs_tagger_size()));
	result = tracer_run(&recorder.tracer, why);
	record->wait_status = recorder.tracer.wait_status;
	free(recorder.tagger);
	free(recorder.host->cache);
	traced_host_free(recorder.host);
	return result;
}
