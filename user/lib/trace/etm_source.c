// SPDX-License-Identifier: GPL-2.0
#include "user/lib/trace/etm_source.h"

#include "user/lib/util/must.h"

#define MAGIC_ETMV3	0x3030303030303030ULL
#define MAGIC_ETMV4	0x4040404040404040ULL
#define MAGIC_ETE	0x5050505050505050ULL
#define LATEST_VERSION	2
#define CHUNK_SIZE	(32 << 10)

/* The words of AUXTRACE_INFO: a header, then for each CPU a header and registers. */
enum { INFO_VERSION, INFO_TYPE_AND_CPUS, INFO_SNAPSHOT, INFO_WORDS };
enum { CPU_MAGIC, CPU_NUMBER, CPU_NR_REGS, CPU_WORDS };
enum { V3_CR, V3_TRACEIDR, V3_CCER, V3_IDR, V3_REGS };
enum { V4_CONFIGR, V4_TRACEIDR, V4_IDR0, V4_IDR1, V4_IDR2, V4_IDR8, V4_AUTHSTATUS, V4_REGS };
enum { ETE_DEVARCH = V4_REGS, ETE_REGS };

#define V3_CR_CONTEXT_ID	BIT(14)
#define CONFIGR_CONTEXT_ID	BIT(6)
#define CONFIGR_VMID		(BIT(7) | BIT(15))
#define TIMESTAMP_VIRTUAL	1
#define TRACE_ID_MASK		0x7f

struct etm_setup {
	size_t nr_sources;
	struct etm_source sources[];
};

static void read_etmv3(struct etm_source *source, const u64 *regs)
{
	source->protocol = OCSD_PROTOCOL_ETMV3;
	/* A PTM has an ETMv3's registers, and 3 as its major version. */
	if ((regs[V3_IDR] >> 8 & 0xf) == 3)
		source->protocol = OCSD_PROTOCOL_PTM;
	source->v3 = (ocsd_etmv3_cfg) {
		.reg_idr = regs[V3_IDR],
		.reg_ctrl = regs[V3_CR],
		.reg_ccer = regs[V3_CCER],
		.arch_ver = ARCH_V7,
		.core_prof = profile_CortexA,
	};
	source->tid_in_context_id = regs[V3_CR] & V3_CR_CONTEXT_ID;
}

static void read_etmv4(struct etm_source *source, const u64 *regs)
{
	source->protocol = OCSD_PROTOCOL_ETMV4I;
	source->v4 = (ocsd_etmv4_cfg) {
		.reg_idr0 = regs[V4_IDR0],
		.reg_idr1 = regs[V4_IDR1],
		.reg_idr2 = regs[V4_IDR2],
		.reg_idr8 = regs[V4_IDR8],
		.reg_configr = regs[V4_CONFIGR],
		/* From ETMv4.4 on, the processor may have branches that v8.0 lacks. */
		.arch_ver = (regs[V4_IDR1] >> 4 & 0xf) >= 4 ? ARCH_AA64 : ARCH_V8,
		.core_prof = profile_CortexA,
	};
}

static void read_ete(struct etm_source *source, const u64 *regs)
{
	source->protocol = OCSD_PROTOCOL_ETE;
	source->ete = (ocsd_ete_cfg) {
		.reg_idr0 = regs[V4_IDR0],
		.reg_idr1 = regs[V4_IDR1],
		.reg_idr2 = regs[V4_IDR2],
		.reg_idr8 = regs[V4_IDR8],
		.reg_devarch = regs[ETE_DEVARCH],
		.reg_configr = regs[V4_CONFIGR],
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
}

/* Returns the words used, or 0 if they describe no trace unit that is known. */
static size_t read_source(struct etm_source *source, const u64 *words, size_t left, u64 version)
{
	size_t header = version ? CPU_WORDS : CPU_NR_REGS, needed, count;
	const u64 *regs = words + header;

	if (left < CPU_WORDS)
		return 0;
	needed = words[CPU_MAGIC] == MAGIC_ETMV3 ? V3_REGS :
		 words[CPU_MAGIC] == MAGIC_ETMV4 ? V4_REGS :
		 words[CPU_MAGIC] == MAGIC_ETE ? ETE_REGS : 0;
	count = version ? words[CPU_NR_REGS] : needed;
	if (!needed || count < needed || count > left - header)
		return 0;
	source->cpu = (s32)words[CPU_NUMBER];
	source->trace_id = regs[V4_TRACEIDR] & TRACE_ID_MASK;
	if (needed == V3_REGS) {
		read_etmv3(source, regs);
		return header + count;
	}
	(needed == V4_REGS ? read_etmv4 : read_ete)(source, regs);
	source->tid_in_vmid = regs[V4_CONFIGR] & CONFIGR_VMID;
	source->tid_in_context_id = regs[V4_CONFIGR] & CONFIGR_CONTEXT_ID;
	source->virtual_time = count > needed && regs[needed] == TIMESTAMP_VIRTUAL;
	return header + count;
}

int etm_configure(struct trace *trace, const struct perf_auxtrace_info *info, struct failure *why)
{
	size_t used = INFO_WORDS, count;
	struct etm_setup *setup;

	count = info->nr_priv < INFO_WORDS ? 0 : (u32)info->priv[INFO_TYPE_AND_CPUS];
	if (!count || count > info->nr_priv)
		return fail(why, "its description of the CoreSight trace is corrupt");
	if (info->priv[INFO_VERSION] > LATEST_VERSION)
		return fail(why, "its CoreSight trace is of version %llu; the latest known is %d",
			    info->priv[INFO_VERSION], LATEST_VERSION);
	setup = must(calloc(1, sizeof(*setup) + count * sizeof(*setup->sources)));
	setup->nr_sources = count;
	trace->config = setup;
	trace->snapshot = info->priv[INFO_SNAPSHOT];
	for (size_t i = 0; i < count; i++) {
		size_t words = read_source(&setup->sources[i], info->priv + used,
					   info->nr_priv - used, info->priv[INFO_VERSION]);

		if (!words)
			return fail(why, "CoreSight trace unit %zu is of no known kind", i);
		used += words;
	}
	return 0;
}

static struct etm_source *find_source(struct etm_setup *setup, s32 cpu)
{
	for (size_t i = 0; i < setup->nr_sources; i++) {
		if (setup->sources[i].cpu == cpu)
			return &setup->sources[i];
	}
	return NULL;
}

void etm_name_source(struct trace *trace, u32 cpu, u64 hw_id)
{
	struct etm_source *source = find_source(trace->config, (s32)cpu);

	if (!source)
		return;
	source->trace_id = hw_id & TRACE_ID_MASK;
	source->sink = hw_id >> 8;
}

static void report(struct etm_feed *feed, u64 offset, const char *cause)
{
	trace_report(feed->trace, feed->stream, offset,
		     (struct trace_problem){ .kind = TRACE_CORRUPT, .cause = cause });
}

/* OpenCSD's C interface gives no ETE packets, but its ETMv4 parser reads them as version 5. */
static void recast_as_etmv4(struct etm_source *source)
{
	ocsd_ete_cfg ete = source->ete;
	u64 regs[V4_REGS] = {
		[V4_CONFIGR] = ete.reg_configr,
		[V4_IDR0] = ete.reg_idr0,
		[V4_IDR1] = (ete.reg_devarch >> 12 & 0xf) << 8 | (ete.reg_devarch >> 16 & 0xf) << 4,
		[V4_IDR2] = ete.reg_idr2,
		[V4_IDR8] = ete.reg_idr8,
	};

	read_etmv4(source, regs);
}

static void add_source(struct etm_feed *feed, const struct etm_source *source)
{
	u8 slot = feed->stream->unformatted ? 0 : source->trace_id, ignored;
	struct etm_source copy = *source;
	const char *name;

	if (!feed->stream->unformatted && !OCSD_IS_VALID_CS_SRC_ID(slot))
		return;
	if (feed->sources[slot])
		return;
	if (source->protocol == OCSD_PROTOCOL_ETE &&
	    feed->create_flags == OCSD_CREATE_FLG_PACKET_PROC)
		recast_as_etmv4(&copy);
	if (copy.protocol == OCSD_PROTOCOL_ETE) {
		name = OCSD_BUILTIN_DCD_ETE;
		copy.ete.reg_traceidr = source->trace_id;
	} else if (copy.protocol == OCSD_PROTOCOL_ETMV4I) {
		name = OCSD_BUILTIN_DCD_ETMV4I;
		copy.v4.reg_traceidr = source->trace_id;
	} else {
		/* OpenCSD lays the settings of the two out alike. */
		name = source->protocol == OCSD_PROTOCOL_PTM ? OCSD_BUILTIN_DCD_PTM :
							       OCSD_BUILTIN_DCD_ETMV3;
		copy.v3.reg_trc_id = source->trace_id;
	}
	if (ocsd_dt_create_decoder(feed->tree, name, feed->create_flags, &copy.v3, &ignored))
		report(feed, feed->offset, "OpenCSD refuses the settings of a trace unit");
	else
		feed->sources[slot] = source;
}

void etm_feed_open(struct etm_feed *feed)
{
	struct etm_setup *setup = feed->trace->config;
	const struct etm_source *own = find_source(setup, feed->stream->cpu);

	feed->tree = must(ocsd_create_dcd_tree(feed->stream->unformatted ?
					       OCSD_TRC_SRC_SINGLE : OCSD_TRC_SRC_FRAME_FORMATTED,
					       OCSD_DFRMTR_FRAME_MEM_ALIGN |
					       OCSD_DFRMTR_RESET_ON_4X_FSYNC));
	if (!feed->stream->nr_runs)
		return;
	feed->offset = feed->stream->runs[0].start;
	if (own)
		add_source(feed, own);
	for (size_t i = 0; i < setup->nr_sources; i++) {
		if (!own || setup->sources[i].sink == own->sink)
			add_source(feed, &setup->sources[i]);
	}
}

static void skip_to_sync(struct etm_feed *feed)
{
	if (feed->gap)
		feed->gap(feed);
	ocsd_dt_process_data(feed->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

/* @size is a multiple of @unit. */
static void feed_chunk(struct etm_feed *feed, size_t size, size_t unit)
{
	u8 bytes[CHUNK_SIZE];
	size_t done = 0;

	if (trace_stream_read(feed->stream, feed->offset, bytes, size) < size) {
		report(feed, feed->offset, "the file cannot be read");
		skip_to_sync(feed);
		feed->offset += size;
		return;
	}
	while (done < size) {
		ocsd_datapath_resp_t response;
		u32 used = 0;

		response = ocsd_dt_process_data(feed->tree, OCSD_OP_DATA, feed->offset, size - done,
						bytes + done, &used);
		if (!OCSD_DATA_RESP_IS_CONT(response) || !used) {
			used = MIN(roundup(MAX(used, 1), unit), size - done);
			report(feed, feed->offset + used - unit, "OpenCSD cannot decode this");
			skip_to_sync(feed);
		}
		done += used;
		feed->offset += used;
		feed->trace->totals.bytes_done += used;
	}
}

void etm_feed_until(struct etm_feed *feed, u64 limit)
{
	const struct trace_stream *stream = feed->stream;
	size_t unit = stream->unformatted ? 1 : OCSD_DFRMTR_FRAME_SIZE;

	while (feed->run < stream->nr_runs && !feed->trace->sink->stop) {
		const struct trace_run *run = &stream->runs[feed->run];
		u64 end = MIN(limit, run->end);

		feed->offset = MAX(feed->offset, run->start);
		if (end >= feed->offset + unit) {
			feed_chunk(feed, MIN(end - feed->offset, CHUNK_SIZE) / unit * unit, unit);
			continue;
		}
		if (limit < run->end)
			return;
		if (trace_end_run(feed->trace, stream, run))
			skip_to_sync(feed);
		feed->run++;
	}
}

u64 etm_feed_offset(const struct etm_feed *feed, ocsd_trc_index_t index)
{
	s64 distance = (s32)(index - feed->offset);

	return MAX((s64)feed->offset + distance, (s64)feed->stream->runs[0].start);
}
