// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "user/lib/event/open.h"
#include "user/lib/selfcheck/match.h"
#include "user/lib/selfcheck/run.h"
#include "user/lib/util/libraries.h"
#include "user/lib/util/must.h"

/* Two runs together stay within the default kernel.perf_event_mlock_kb. */
#define RING_PAGES	32
#define AUX_PAGES	16

int known_run_open(struct known_run *run, bool trace, struct failure *why)
{
	int fd = event_open(&run->spec.attr, run->loop->pid, -1, -1), err = errno;

	if (fd < 0) {
		event_explain(&run->spec, run->loop->pid, err, why);
		return -err;
	}
	if (ring_map(&run->ring, fd, RING_PAGES, why) ||
	    (trace && ring_map_aux(&run->ring, AUX_PAGES, false, why))) {
		err = errno;
		ring_unmap(&run->ring);
		close(fd);
		return -err;
	}
	run->images = image_cache_new(NULL);
	run->maps = maps_new(run->images);
	maps_read_proc(run->maps, run->loop->pid);
	run->judge = judge_new(run->maps, NULL);
	return 0;
}

static void note_mismatch(struct known_run *run, const struct failure *why)
{
	if (!run->mismatches++)
		run->first_mismatch = *why;
}

static void take_sample(struct known_run *run, const struct perf_event_header *header)
{
	struct judge_event event = {
		.attr = &run->spec.attr,
		.origin = ORIGIN_ENGINE,
		.ibs = !strcmp(run->spec.pmu, "ext_ibs"),
	};
	struct perf_record record = {};
	const char *corrupt = perf_record_parse(event.attr, header, &record);
	struct failure why;

	run->samples++;
	if (corrupt) {
		failure_set(&why, "a sample's %s is corrupt", corrupt);
		note_mismatch(run, &why);
		return;
	}
	judge_sample(run->judge, &event, &record);
	if (known_match_sample(run->loop, event.attr, &record.sample, &why))
		note_mismatch(run, &why);
	else if (run->observe)
		run->observe(run, &record.sample);
}

/* The kernel shows only whole bursts, and each begins with a PSB. */
static void take_trace(struct known_run *run, const struct ring_trace *trace)
{
	const struct iovec *pieces = trace->pieces;
	u8 *bytes = must(malloc(trace->size));
	struct failure why;
	long count;

	memcpy(bytes, pieces[0].iov_base, pieces[0].iov_len);
	if (pieces[1].iov_len)
		memcpy(bytes + pieces[0].iov_len, pieces[1].iov_base, pieces[1].iov_len);
	if (WITH_libipt)
		count = known_match_trace(run->loop, bytes, trace->size, &why);
	else
		count = fail(&why, "checking a trace" NEEDS_LIBRARY("libipt"));
	if (count < 0)
		note_mismatch(run, &why);
	else
		run->samples += count;
	free(bytes);
}

void known_run_drain(struct known_run *run)
{
	const struct perf_event_header *header;
	struct ring_trace trace;

	while ((header = ring_next(&run->ring)))
		if (header->type == PERF_RECORD_SAMPLE)
			take_sample(run, header);
	if (run->ring.aux && ring_aux_peek(&run->ring, &trace)) {
		take_trace(run, &trace);
		ring_aux_consume(&run->ring, &trace);
	}
}

void known_run_close(struct known_run *run)
{
	int fd = run->ring.fd;

	ring_unmap(&run->ring);
	close(fd);
	judge_free(run->judge);
	maps_free(run->maps);
	image_cache_free(run->images);
}
