// SPDX-License-Identifier: GPL-2.0
#include "user/lib/trace/pt_window.h"

#include "user/lib/util/must.h"

#define PSB_SIZE	16
#define MIN_CAPACITY	(64 << 10)
/* Processors offer PSB periods of up to 64 KiB. */
#define MAX_CAPACITY	(4 << 20)

static const u8 psb[PSB_SIZE] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
				  2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };

static u8 *find_psb(const u8 *from, const u8 *end)
{
	u8 *found = from < end ? memmem(from, end - from, psb, PSB_SIZE) : NULL;

	/* The packet before a PSB may end in the same two bytes. */
	while (found && end - found >= PSB_SIZE + 2 && !memcmp(found + PSB_SIZE, psb, 2))
		found += 2;
	return found;
}

/* The offset in the window at which the PSB+ at @offset ends; 0 if it is not whole. */
static u64 psb_plus_end(struct pt_packet_decoder *packets, uint64_t offset)
{
	struct pt_packet packet;

	pt_pkt_sync_set(packets, offset + PSB_SIZE);
	do {
		if (pt_pkt_next(packets, &packet, sizeof(packet)) < 0 || packet.type == ppt_psb ||
		    packet.type == ppt_ovf)
			return 0;
	} while (packet.type != ppt_psbend);
	pt_pkt_get_offset(packets, &offset);
	return offset;
}

/* Ends the window after the first whole PSB+ in its second half. */
static bool cut_at_psb(struct pt_window *window)
{
	struct pt_config *config = &window->config;
	struct pt_packet_decoder *packets = must(pt_pkt_alloc_decoder(config));
	u8 *found = config->begin + (config->end - config->begin) / 2;
	u64 end = 0;

	while (!end && (found = find_psb(found + PSB_SIZE, config->end)))
		end = psb_plus_end(packets, found - config->begin);
	pt_pkt_free_decoder(packets);
	if (end) {
		window->next = window->start + (found - config->begin);
		config->end = config->begin + end;
	}
	return end;
}

static void load(struct pt_window *window)
{
	struct pt_config *config = &window->config;

	for (size_t capacity = MIN_CAPACITY; capacity <= MAX_CAPACITY; capacity *= 2) {
		size_t size = MIN(capacity, window->run->end - window->start), got;

		if (size > window->capacity) {
			window->capacity = size;
			config->begin = must(realloc(config->begin, size));
		}
		got = trace_stream_read(window->stream, window->start, config->begin, size);
		/* What cannot be read must not pass for PAD packets. */
		memset(config->begin + got, 0xad, size - got);
		config->end = config->begin + size;
		window->next = window->start + size;
		window->seamless = window->next < window->run->end && cut_at_psb(window);
		if (window->seamless || window->next == window->run->end)
			return;
	}
	/* Whatever packet is cut in two here lies whole in the next window. */
	window->next -= PSB_SIZE;
}

/* Only timing packets come before the first PSB, except in a snapshot. */
static void check_opening(struct pt_window *window)
{
	struct pt_packet_decoder *packets = must(pt_pkt_alloc_decoder(&window->config));
	struct pt_packet packet = { .type = ppt_pad };
	u64 offset = window->start;
	int size = 0;

	pt_pkt_sync_set(packets, 0);
	while (size >= 0 && (packet.type == ppt_pad || packet.type == ppt_cyc ||
			     packet.type == ppt_mtc)) {
		offset += size;
		size = pt_pkt_next(packets, &packet, sizeof(packet));
	}
	pt_pkt_free_decoder(packets);
	window->opens_run = size == -pte_eos || (size > 0 && packet.type == ppt_psb);
	if (window->opens_run)
		return;
	trace_report(window->trace, window->stream, offset, (struct trace_problem){
		.kind = TRACE_CORRUPT,
		.cause = "the trace does not open with a sync point",
	});
}

bool pt_window_next(struct pt_window *window)
{
	const struct trace_stream *stream = window->stream;

	window->opens_run = false;
	if (window->trace->sink->stop || !stream->nr_runs)
		return false;
	window->trace->totals.bytes_done += window->next - window->start;
	if (window->run && window->next < window->run->end) {
		window->start = window->next;
		load(window);
		return true;
	}
	if (window->run == &stream->runs[stream->nr_runs - 1])
		return false;
	window->run = window->run ? window->run + 1 : stream->runs;
	window->start = window->run->start;
	window->config.size = sizeof(window->config);
	load(window);
	if (!stream->snapshot)
		check_opening(window);
	return true;
}

u64 pt_window_find_psb(const struct pt_window *window, u64 offset)
{
	const struct pt_config *config = &window->config;
	const u8 *found;

	if (offset >= window->next)
		return window->next;
	found = find_psb(config->begin + (MAX(offset, window->start) - window->start), config->end);
	return found ? MIN(window->start + (found - config->begin), window->next) : window->next;
}

void pt_window_release(struct pt_window *window)
{
	free(window->config.begin);
	window->config.begin = NULL;
	window->capacity = 0;
}
