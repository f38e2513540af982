// SPDX-License-Identifier: GPL-2.0
/* The part of match.h that needs libipt. */
#include <intel-pt.h>

#include "user/lib/selfcheck/match.h"
#include "user/lib/util/must.h"

/* The steps of the lap at which the burst so far could have begun. */
struct burst {
	unsigned int starts[KNOWN_MAX_STEPS];
	unsigned int nr_starts;
	unsigned int length;
};

static bool extend_burst(struct burst *burst, const struct known_lap *lap, u64 ip)
{
	unsigned int count = burst->length ? burst->nr_starts : lap->nr_steps;

	burst->nr_starts = 0;
	for (unsigned int i = 0; i < count; i++) {
		unsigned int start = burst->length ? burst->starts[i] : i;

		if (lap->steps[(start + burst->length) % lap->nr_steps].regs[arch_machine.ip] == ip)
			burst->starts[burst->nr_starts++] = start;
	}
	burst->length++;
	return burst->nr_starts;
}

static int read_code(u8 *buffer, size_t size, const struct pt_asid *asid, uint64_t ip, void *unused)
{
	struct insn_bytes code = known_loop_code();
	u64 offset = ip - (uintptr_t)code.bytes;

	if (offset >= code.size)
		return -pte_nomap;
	size = MIN(size, code.size - offset);
	memcpy(buffer, code.bytes + offset, size);
	return (int)size;
}

static long follow_trace(struct pt_insn_decoder *decoder, const struct known_lap *lap,
			 struct failure *why)
{
	int status = pt_insn_sync_forward(decoder);
	struct burst burst = {};
	struct pt_event event;
	struct pt_insn insn;
	long count = 0;

	while (status >= 0) {
		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			if (status >= 0 && event.type == ptev_enabled)
				burst.length = 0;
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (status < 0)
			break;
		if (!extend_burst(&burst, lap, insn.ip))
			return fail(why, "after %u instructions, a burst leaves the path at %#llx",
				    burst.length - 1, (u64)insn.ip);
		count++;
	}
	if (status != -pte_eos)
		return fail(why, "after %ld instructions, libipt says: %s", count,
			    pt_errstr(pt_errcode(status)));
	return count;
}

long known_match_trace(const struct known_loop *loop, void *trace, size_t size,
		       struct failure *why)
{
	struct pt_config config = { .size = sizeof(config), .begin = trace };
	struct pt_insn_decoder *decoder;
	long count;

	config.end = config.begin + size;
	decoder = must(pt_insn_alloc_decoder(&config));
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, NULL);
	count = follow_trace(decoder, loop->lap, why);
	pt_insn_free_decoder(decoder);
	return count;
}
