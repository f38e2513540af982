// SPDX-License-Identifier: GPL-2.0
#include <sys/auxv.h>
#include <sys/mman.h>

#include "user/lib/inprocess/preload/host.h"
#include "user/lib/inprocess/preload/self.h"
#include "user/lib/inprocess/preload/signals.h"
#include "user/lib/inprocess/preload/threads.h"
#include "user/lib/inprocess/preload/tick.h"

/* Ticks come to all CPUs at once, and a thread may be preempted in its window. */
#define MAX_WORKSPACES	1024
#define STACK_SIZE	(64 << 10)
#define MAX_WAIT_NS	NS_PER_SECOND

/* Made when first needed, so a process that ends before its first tick pays for none. */
struct workspace {
	u8 stack[STACK_SIZE];
	struct own_host host;
	const ucontext_t *context;
	bool prepared;
	u8 sampler[] __aligned(64);
};

enum place_state { PLACE_FREE, PLACE_BUSY, PLACE_ORPHANED };

static struct place {
	u32 state;
	struct workspace *workspace;
} places[MAX_WORKSPACES];

static unsigned long hwcap2;

void tick_init(void)
{
	hwcap2 = getauxval(AT_HWCAP2);
}

void tick_after_fork(void)
{
	/* Its thread is not here to finish with it. */
	for (struct place *place = places; place < places + MAX_WORKSPACES; place++) {
		if (place->state == PLACE_BUSY)
			place->state = PLACE_ORPHANED;
		else if (!place->workspace)
			break;
	}
	maps_log_all();
}

void tick_wait_for_all(void)
{
	u64 limit = clock_read(CLOCK_MONOTONIC) + MAX_WAIT_NS;

	for (const struct place *place = places; place < places + MAX_WORKSPACES; place++)
		while (self.threaded &&
		       __atomic_load_n(&place->state, __ATOMIC_SEQ_CST) == PLACE_BUSY &&
		       clock_read(CLOCK_MONOTONIC) < limit)
			sys(SYS_sched_yield);
}

/* The window has announced the mappings that it used, which need not hold these. */
static bool announce_mappings(struct map_table *maps, const struct sample *sample)
{
	if (sample->data.addr)
		maps_find(maps, sample->data.addr, 0);
	for (u64 i = 2; i < sample->chain.nr && i < ARRAY_SIZE(sample->chain.ip); i++)
		maps_find(maps, sample->chain.ip[i], PROT_EXEC);
	return maps_find(maps, sample->regs.ip, PROT_EXEC) ||
	       maps_residence(sample->regs.ip) == -ENOMEM;
}

/* False if the sample would make no sense to a reader. */
static bool run_window(struct workspace *workspace, u32 tid, struct ring_message *message)
{
	struct sample *sample = &message->sample.taken;
	struct own_host *host = &workspace->host;
	struct engine_regs regs;
	bool mapped;

	if (!workspace->prepared) {
		arch_context_init(hwcap2);
		sampler_init((struct sampler *)workspace->sampler, clock_read(CLOCK_MONOTONIC));
		workspace->prepared = true;
	}
	maps_begin_window(&host->maps, tid);
	message->sample.native = arch_context_regs(workspace->context, &regs);
	if (message->sample.native) {
		host_begin(host, workspace->context, tid);
		sample_take((struct sampler *)workspace->sampler, &host->host, &regs,
			    &self.request, sample);
	} else {
		sample_clear(sample);
		sample->regs = regs;
	}
	mapped = announce_mappings(&host->maps, sample);
	if (!mapped)
		ring_count(RING_UNMAPPED, 1);
	return maps_end_window(&host->maps) && mapped;
}

static void send_sample(struct ring_message *message, struct thread *thread, unsigned int copies)
{
	message->sample.copies = copies;
	message->sample.first = !thread->sampled;
	message->sample.renamed = memcmp(thread->name, message->name, sizeof(thread->name)) != 0;
	memcpy(thread->name, message->name, sizeof(thread->name));
	thread->sampled = true;
	message_send(message);
}

/* The slot is held throughout, so pmu-user can tell if one of these calls kills the process. */
static void work(void *workspace)
{
	struct thread *thread = threads_caller();
	struct ring_message *message = message_begin(RING_SAMPLE, thread->tid);
	unsigned int copies = pace_tick(&thread->pace);
	bool taken = message && copies && run_window(workspace, thread->tid, message);

	threads_visit_some(pace_review);
	/* A tick for the time spent here would find the thread where it was, perhaps for ever. */
	thread->skip_tick = signals_tick_is_pending();
	if (taken)
		send_sample(message, thread, copies);
	else if (message)
		message_abandon(message);
}

static struct place *claim_place(void)
{
	for (struct place *place = places; place < places + MAX_WORKSPACES; place++) {
		u32 state = PLACE_FREE;

		if (__atomic_compare_exchange_n(&place->state, &state, PLACE_BUSY, false,
						__ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
			return place;
	}
	return NULL;
}

static void work_in_place(const ucontext_t *context)
{
	struct place *place = claim_place();

	if (place && !place->workspace)
		place->workspace = pages_new(sizeof(struct workspace) + sampler_size());
	if (place && place->workspace) {
		place->workspace->context = context;
		arch_call_on_stack(place->workspace, work, place->workspace->stack + STACK_SIZE);
	} else {
		ring_count(RING_LOST, 1);
	}
	if (place)
		__atomic_store_n(&place->state, PLACE_FREE, __ATOMIC_RELEASE);
}

bool tick_handle(const siginfo_t *info, const ucontext_t *context)
{
	struct thread *thread = threads_caller();

	if (!pace_is_tick(info))
		return false;
	if (!thread || !self.recorded)
		return true;
	if (READ_ONCE(self.ring->closed))
		pace_stop(&thread->pace);
	else if (thread->skip_tick)
		thread->skip_tick = false;
	else if (!arch_context_after_call(context))
		work_in_place(context);
	return true;
}
