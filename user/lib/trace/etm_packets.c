// SPDX-License-Identifier: GPL-2.0
/* Lists CoreSight packets, under OpenCSD's names. */
#include "user/lib/trace/etm_source.h"

#define TEXT_SIZE	1024

/* What the callback for one source is given. */
struct channel {
	struct etm_feed *feed;
	const struct etm_source *source;
};

static void report_packet(const struct channel *channel, u64 offset, const char *name)
{
	struct trace_problem problem = { .kind = TRACE_CORRUPT, .cause = "no such packet" };

	if (!strcmp(name, "OVERFLOW"))
		problem = (struct trace_problem){
			.kind = TRACE_OVERFLOW,
			.cause = "the processor dropped packets",
		};
	else if (!strstr(name, "BAD_") && !strstr(name, "RESERVED"))
		return;
	trace_report(channel->feed->trace, channel->feed->stream, offset, problem);
}

static ocsd_datapath_resp_t list_packet(const void *data, ocsd_datapath_op_t op,
					ocsd_trc_index_t index, const void *raw)
{
	const struct channel *channel = data;
	struct trace_sink *sink = channel->feed->trace->sink;
	struct trace_packet packet = { .source = channel->source->trace_id };
	ocsd_trace_protocol_t protocol = channel->source->protocol;
	char text[TEXT_SIZE], *name = text, *detail;

	if (protocol == OCSD_PROTOCOL_ETE)
		protocol = OCSD_PROTOCOL_ETMV4I;
	if (op != OCSD_OP_DATA || ocsd_pkt_str(protocol, raw, text, sizeof(text)) != OCSD_OK)
		return OCSD_RESP_CONT;

	/* "I_NAME : what it is; its fields" */
	detail = text + strcspn(text, " :");
	if (*detail)
		*detail++ = '\0';
	if (!strncmp(name, "I_", 2) && protocol == OCSD_PROTOCOL_ETMV4I)
		name += 2;
	packet.name = strncmp(name, "ATOM_", 5) ? name : "ATOM";
	packet.detail = detail + strspn(detail, " :");
	packet.position = trace_stream_position(channel->feed->stream,
						etm_feed_offset(channel->feed, index));
	sink->packet(sink, &packet);
	report_packet(channel, packet.position.offset, name);
	return OCSD_RESP_CONT;
}

void etm_list_packets(struct trace *trace, struct trace_stream *stream)
{
	struct channel channels[ETM_NR_TRACE_IDS];
	struct etm_feed feed = {
		.trace = trace,
		.stream = stream,
		.create_flags = OCSD_CREATE_FLG_PACKET_PROC,
	};

	etm_feed_open(&feed);
	for (int id = 0; id < ETM_NR_TRACE_IDS; id++) {
		channels[id] = (struct channel){ &feed, feed.sources[id] };
		if (feed.sources[id])
			ocsd_dt_attach_packet_callback(feed.tree, id, OCSD_C_API_CB_PKT_SINK,
						       list_packet, &channels[id]);
	}
	etm_feed_until(&feed, U64_MAX);
	ocsd_destroy_dcd_tree(feed.tree);
}
