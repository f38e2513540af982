/* SPDX-License-Identifier: GPL-2.0 */
/* The CoreSight trace units of a recording, and feeding their trace to OpenCSD. */
#ifndef PMU_USER_TRACE_ETM_SOURCE_H
#define PMU_USER_TRACE_ETM_SOURCE_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "user/lib/trace/format.h"

#define ETM_NR_TRACE_IDS	0x70

/* One CPU's trace unit. */
struct etm_source {
	s32 cpu;
	u8 trace_id;
	u32 sink;		/* CPUs with different sinks may share a trace ID */
	ocsd_trace_protocol_t protocol;
	union {
		ocsd_etmv3_cfg v3;
		ocsd_etmv4_cfg v4;
		ocsd_ete_cfg ete;
	};
	bool tid_in_context_id, tid_in_vmid;
	bool virtual_time;	/* its timestamps are of the counter that TIME_CONV converts */
};

/* An OpenCSD tree over one stream. Users embed this, as zeros with the first four set. */
struct etm_feed {
	struct trace *trace;
	const struct trace_stream *stream;
	int create_flags;		/* OCSD_CREATE_FLG_* */
	void (*gap)(struct etm_feed *feed);	/* optional: trace was lost or skipped */

	dcd_tree_handle_t tree;
	/* By the ID that OpenCSD reports, which is 0 for unformatted trace. */
	const struct etm_source *sources[ETM_NR_TRACE_IDS];
	size_t run;
	u64 offset;
};

/**
 * etm_configure() - The configure operation of etm_format.
 * @trace: The trace.
 * @info: Its AUXTRACE_INFO record, of version 0, 1 or 2.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int etm_configure(struct trace *trace, const struct perf_auxtrace_info *info, struct failure *why);

/**
 * etm_name_source() - The name_source operation of etm_format.
 * @trace: The trace.
 * @cpu: A CPU.
 * @hw_id: Holds the trace ID that the kernel gave it.
 */
void etm_name_source(struct trace *trace, u32 cpu, u64 hw_id);

/**
 * etm_feed_open() - Make the tree, with a decoder for each source that the stream may hold.
 * @feed: The feed. The user then attaches callbacks to its tree, and destroys it in the end.
 */
void etm_feed_open(struct etm_feed *feed);

/**
 * etm_feed_until() - Give OpenCSD more of the stream, and report what it cannot take.
 * @feed: The feed.
 * @limit: An offset in the stream.
 */
void etm_feed_until(struct etm_feed *feed, u64 limit);

/**
 * etm_feed_offset() - The offset in the stream of an index from OpenCSD, which has 32 bits.
 * @feed: The feed.
 * @index: Given to a callback.
 *
 * Return: The offset.
 */
u64 etm_feed_offset(const struct etm_feed *feed, ocsd_trc_index_t index);

/**
 * etm_list_packets() - The list operation of etm_format.
 * @trace: The trace.
 * @stream: One of its streams.
 */
void etm_list_packets(struct trace *trace, struct trace_stream *stream);

#endif /* PMU_USER_TRACE_ETM_SOURCE_H */
