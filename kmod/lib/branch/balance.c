// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/branch/balance.h"
#include "kmod/lib/mix.h"

#define LINE_SHIFT	6
/* Time is counted in instructions. Documentation/accuracy.rst has the evidence. */
#define COLD_LINE_TIME	150
#define BRANCH_TIME	4
/* Below what a taken branch takes in most code, so that the depth seldom ends a stack. */
#define TIME_PER_ENTRY	10

static struct lbr_balance *balance_of(struct engine_host *proxy)
{
	return container_of(proxy, struct lbr_balance, proxy);
}

static enum pmu_ext_stop pass_map_page(struct engine_host *proxy, u64 addr, enum engine_page_right right,
				       struct engine_page *page)
{
	struct engine_host *host = balance_of(proxy)->host;

	return host->map_page(host, addr, right, page);
}

static bool pass_vector_state(struct engine_host *proxy, struct engine_vectors *state)
{
	struct engine_host *host = balance_of(proxy)->host;

	return host->vector_state(host, state);
}

static void count_line(struct engine_host *proxy, const struct engine_access *access)
{
	struct lbr_balance *balance = balance_of(proxy);
	u64 hash = mix64((access->addr >> LINE_SHIFT) ^ balance->salt);
	u16 *slot = &balance->recent[hash % LBR_BALANCE_LINES];
	u16 tag = hash >> 48;

	balance->cold_lines += *slot != tag;
	*slot = tag;
}

struct engine_host *lbr_balance_host(struct lbr_balance *balance, struct engine_host *host, u64 salt)
{
	balance->host = host;
	balance->salt = salt;
	balance->cold_lines = 0;
	balance->proxy = (struct engine_host){
		.map_page = pass_map_page,
		.vector_state = pass_vector_state,
		.observe = count_line,
		.shadow_stack = host->shadow_stack,
	};
	return &balance->proxy;
}

static u64 time_spent(const struct lbr_balance *balance, const struct engine *engine,
		      u64 branches)
{
	return engine_insns(engine) + branches * BRANCH_TIME +
	       (u64)balance->cold_lines * COLD_LINE_TIME;
}

enum pmu_ext_stop lbr_balance_capture(struct lbr_balance *balance,
				      const struct lbr_request *request, struct engine *engine,
				      struct lbr_ring *ring, struct perf_branch_entry *entries,
				      unsigned int *nr)
{
	u64 allowance = (u64)request->depth * TIME_PER_ENTRY;
	unsigned int branches = 0, newest = request->depth;
	struct lbr_request one = *request;
	enum pmu_ext_stop stop;

	one.depth = 1;
	one.skip = 0;
	do {
		unsigned int kept;

		stop = lbr_capture(&one, engine, ring, &entries[newest - 1], &kept);
		newest -= kept;
		branches++;
	} while (stop == PMU_EXT_STOP_ENOUGH && branches < request->depth &&
		 time_spent(balance, engine, branches) < allowance);

	*nr = request->depth - newest;
	memmove(entries, entries + newest, *nr * sizeof(*entries));
	return stop;
}

enum pmu_ext_stop lbr_run_window(const struct lbr_window *window,
				 const struct lbr_request *request,
				 struct perf_branch_entry *entries, unsigned int *nr)
{
	struct engine_host *host = window->host;

	if (request->balance)
		host = lbr_balance_host(window->balance, host, window->salt);
	engine_start(window->engine, host, window->regs, request->budget);
	if (request->balance)
		return lbr_balance_capture(window->balance, request, window->engine, window->ring,
					   entries, nr);
	return lbr_capture(request, window->engine, window->ring, entries, nr);
}
