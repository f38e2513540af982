// SPDX-License-Identifier: GPL-2.0
#include "kmod/compat.h"

#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/sched/clock.h>

#include "kmod/lib/page_load.h"
#include "kmod/window.h"

atomic_t failed_page_loads;

static struct ext_window *window_of(struct engine_host *host)
{
	return container_of(host, struct ext_window, host);
}

static bool is_spoilt(const struct ext_window *window)
{
	return atomic_read(&failed_page_loads) != window->failed_loads;
}

/* Not local_clock(), which may stand still while this CPU's own tick is overdue. */
static bool out_of_time(struct engine_host *host)
{
	return sched_clock() > window_of(host)->run_until || is_spoilt(window_of(host));
}

static enum pmu_ext_stop map_page(struct engine_host *host, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	struct ext_window *window = window_of(host);
	enum pmu_ext_stop stop;
	struct page *held;

	if (window->nr_pages >= ENGINE_MAX_PAGES)
		return PMU_EXT_STOP_PAGES_FULL;
	/* Any page may be one that a hypervisor must fetch first, while this CPU stands still. */
	if (sched_clock() > window->map_until)
		return PMU_EXT_STOP_TIME;

	stop = ext_page_get(addr, right, page, &held);
	if (!stop && held)
		window->pages[array_index_nospec(window->nr_pages++, ENGINE_MAX_PAGES)] = held;
	return stop;
}

static bool vector_state(struct engine_host *host, struct engine_vectors *state)
{
	return arch_vectors_save(window_of(host)->vectors, state);
}

void ext_window_open(struct ext_window *window, u64 since, u64 limit_ns)
{
	window->host = (struct engine_host) {
		.map_page = map_page,
		.vector_state = vector_state,
		.out_of_time = out_of_time,
		.owner = (u64)__kuid_val(current_euid()) << 32 | __kuid_val(current_uid()),
		.shadow_stack = compat_has_shadow_stack(current),
	};
	/* The last quarter is for the engine to notice, and for the call chain and the record. */
	window->run_until = limit_ns ? since + limit_ns * 3 / 4 : U64_MAX;
	window->map_until = limit_ns ? since + limit_ns : U64_MAX;
	window->failed_loads = atomic_read(&failed_page_loads);
}

bool ext_window_close(struct ext_window *window)
{
	while (window->nr_pages)
		put_page(window->pages[--window->nr_pages]);
	return !is_spoilt(window);
}
