// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "user/lib/util/cursor.h"
#include "user/lib/perfdata/record.h"

#define KNOWN_SAMPLE_FIELDS	(PERF_SAMPLE_WEIGHT_STRUCT * 2ULL - 1)

static unsigned int count_bits(u64 bits)
{
	return __builtin_popcountll(bits);
}

static u64 take_if(struct cursor *in, u64 present)
{
	return present ? cursor_u64(in) : 0;
}

static void take_thread(struct cursor *in, u32 *pid, u32 *tid)
{
	*pid = cursor_u32(in);
	*tid = cursor_u32(in);
}

/* Takes bytes that must leave the cursor aligned for the arrays after them. */
static const void *take_padded(struct cursor *in, u64 size)
{
	const void *bytes = cursor_array(in, size, 1);

	if ((uintptr_t)in->at % sizeof(u64))
		cursor_reject(in);
	return bytes;
}

static void take_read(struct cursor *in, u64 format, struct perf_sample *sample)
{
	size_t times = count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
					    PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t each = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	u64 members = 1;

	in->field = "counter values";
	sample->read = (const u64 *)in->at;
	if (format & PERF_FORMAT_GROUP)
		members = cursor_u64(in);
	cursor_array(in, times, sizeof(u64));
	cursor_array(in, members, each * sizeof(u64));
	sample->nr_read = (const u64 *)in->at - sample->read;
}

static void take_call_chain(struct cursor *in, struct perf_sample *sample)
{
	in->field = "call chain";
	sample->nr_callchain = cursor_u64(in);
	sample->callchain = cursor_array(in, sample->nr_callchain, sizeof(u64));
	if (sample->callchain && sample->nr_callchain >= 2 &&
	    sample->callchain[sample->nr_callchain - 2] == PERF_CONTEXT_DEFERRED)
		sample->cookie = sample->callchain[--sample->nr_callchain];
}

static void take_branches(struct cursor *in, u64 filter, struct perf_sample *sample)
{
	in->field = "branch stack";
	sample->nr_branches = cursor_u64(in);
	sample->branch_hw_index = take_if(in, filter & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = cursor_array(in, sample->nr_branches, sizeof(*sample->branches));
	if (filter & PERF_BRANCH_HAS_COUNTERS)
		sample->branch_counters = cursor_array(in, sample->nr_branches, sizeof(u64));
}

static void take_regs(struct cursor *in, u64 mask, struct perf_regs *regs)
{
	in->field = "registers";
	regs->abi = cursor_u64(in);
	regs->mask = mask;
	if (regs->abi != PERF_SAMPLE_REGS_ABI_NONE)
		regs->values = cursor_array(in, count_bits(mask), sizeof(u64));
}

static void take_stack(struct cursor *in, struct perf_sample *sample)
{
	u64 room;

	in->field = "stack dump";
	room = cursor_u64(in);
	sample->stack = take_padded(in, room);
	sample->stack_size = take_if(in, room);
	if (sample->stack_size > room)
		cursor_reject(in);
}

static void take_weight(struct cursor *in, struct perf_sample *sample)
{
	union perf_sample_weight weight = { .full = cursor_u64(in) };

	sample->weight = weight.full;
	if (sample->fields & PERF_SAMPLE_WEIGHT_STRUCT) {
		sample->weight = weight.var1_dw;
		sample->weight2 = weight.var2_w;
		sample->weight3 = weight.var3_w;
	}
}

static void take_sample_head(struct cursor *in, struct perf_sample *sample)
{
	u64 fields = sample->fields;

	sample->id = take_if(in, fields & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_if(in, fields & PERF_SAMPLE_IP);
	if (fields & PERF_SAMPLE_TID)
		take_thread(in, &sample->pid, &sample->tid);
	sample->time = take_if(in, fields & PERF_SAMPLE_TIME);
	sample->addr = take_if(in, fields & PERF_SAMPLE_ADDR);
	if (fields & PERF_SAMPLE_ID)
		sample->id = cursor_u64(in);
	sample->stream_id = take_if(in, fields & PERF_SAMPLE_STREAM_ID);
	sample->cpu = (u32)take_if(in, fields & PERF_SAMPLE_CPU);
	sample->period = take_if(in, fields & PERF_SAMPLE_PERIOD);
}

static void take_sample_arrays(struct cursor *in, const struct perf_event_attr *attr,
			       struct perf_sample *sample)
{
	if (sample->fields & PERF_SAMPLE_READ)
		take_read(in, attr->read_format, sample);
	if (sample->fields & PERF_SAMPLE_CALLCHAIN)
		take_call_chain(in, sample);
	if (sample->fields & PERF_SAMPLE_RAW) {
		in->field = "raw data";
		sample->raw_size = cursor_u32(in);
		sample->raw = take_padded(in, sample->raw_size);
	}
	if (sample->fields & PERF_SAMPLE_BRANCH_STACK)
		take_branches(in, attr->branch_sample_type, sample);
	if (sample->fields & PERF_SAMPLE_REGS_USER)
		take_regs(in, attr->sample_regs_user, &sample->user_regs);
	if (sample->fields & PERF_SAMPLE_STACK_USER)
		take_stack(in, sample);
	in->field = NULL;
}

static void take_sample_tail(struct cursor *in, const struct perf_event_attr *attr,
			     struct perf_sample *sample)
{
	u64 fields = sample->fields;

	if (fields & PERF_SAMPLE_WEIGHT_TYPE)
		take_weight(in, sample);
	sample->data_src = take_if(in, fields & PERF_SAMPLE_DATA_SRC);
	sample->transaction = take_if(in, fields & PERF_SAMPLE_TRANSACTION);
	if (fields & PERF_SAMPLE_REGS_INTR)
		take_regs(in, attr->sample_regs_intr, &sample->intr_regs);
	in->field = NULL;
	sample->phys_addr = take_if(in, fields & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = take_if(in, fields & PERF_SAMPLE_CGROUP);
	sample->data_page_size = take_if(in, fields & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = take_if(in, fields & PERF_SAMPLE_CODE_PAGE_SIZE);
	sample->aux_size = take_if(in, fields & PERF_SAMPLE_AUX);
	if (sample->aux_size)
		sample->aux = take_padded(in, sample->aux_size);
}

static void take_sample(struct cursor *in, const struct perf_event_attr *attr,
			struct perf_sample *sample)
{
	sample->fields = attr->sample_type;
	take_sample_head(in, sample);
	take_sample_arrays(in, attr, sample);
	take_sample_tail(in, attr, sample);
	/* Bytes left over mean that a count was wrong, unless they are a newer field. */
	if (in->left && !(sample->fields & ~KNOWN_SAMPLE_FIELDS))
		cursor_reject(in);
}

/* Takes the sample_id off the end of @body. */
static void take_sample_id(struct cursor *body, u64 fields, struct perf_sample *sample)
{
	size_t size = count_bits(fields) * sizeof(u64);
	struct cursor in = { .left = size };

	if (size > body->left) {
		cursor_reject(body);
		return;
	}
	body->left -= size;
	in.at = body->at + body->left;
	sample->fields = fields & ~PERF_SAMPLE_IDENTIFIER;
	take_sample_head(&in, sample);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		sample->id = cursor_u64(&in);
	sample->fields = fields;
}

static const char *take_name(struct cursor *in)
{
	in->field = "name";
	return cursor_string(in, in->left);
}

static void take_file_identity(struct cursor *in, u16 misc, struct perf_mmap *map)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		in->field = "build id";
		map->build_id_size = (u8)cursor_u32(in);
		cursor_copy(in, map->build_id, sizeof(map->build_id));
		if (map->build_id_size > sizeof(map->build_id))
			cursor_reject(in);
		return;
	}
	map->major = cursor_u32(in);
	map->minor = cursor_u32(in);
	map->inode = cursor_u64(in);
	map->inode_generation = cursor_u64(in);
}

static void take_mmap(struct cursor *in, struct perf_record *record)
{
	struct perf_mmap *map = &record->mmap;

	take_thread(in, &map->pid, &map->tid);
	map->start = cursor_u64(in);
	map->len = cursor_u64(in);
	map->pgoff = cursor_u64(in);
	if (record->type == PERF_RECORD_MMAP2) {
		take_file_identity(in, record->misc, map);
		map->prot = cursor_u32(in);
		map->flags = cursor_u32(in);
	}
	/* MMAP has no prot, and old versions of perf left it 0 in MMAP2. */
	if (!map->prot && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		map->prot = PROT_READ | PROT_EXEC;
	else if (record->type == PERF_RECORD_MMAP)
		map->prot = PROT_READ;
	map->filename = take_name(in);
}

static void take_auxtrace_info(struct cursor *in, struct perf_auxtrace_info *info)
{
	info->type = (u32)cursor_u64(in);
	info->nr_priv = in->left / sizeof(u64);
	info->priv = cursor_array(in, info->nr_priv, sizeof(u64));
}

static void take_time_conv(struct cursor *in, struct perf_time_conv *conv)
{
	size_t old_size = offsetof(struct perf_time_conv, time_cycles);

	cursor_copy(in, conv, in->left < sizeof(*conv) ? old_size : sizeof(*conv));
}

static void take_deferred_chain(struct cursor *in, struct perf_deferred_chain *chain)
{
	in->field = "call chain";
	chain->cookie = cursor_u64(in);
	chain->nr_ips = cursor_u64(in);
	chain->ips = cursor_array(in, chain->nr_ips, sizeof(u64));
}

static void take_body(struct cursor *in, struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mmap(in, record);
		break;
	case PERF_RECORD_COMM:
		take_thread(in, &record->comm.pid, &record->comm.tid);
		record->comm.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
		record->comm.name = take_name(in);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		cursor_copy(in, &record->task, sizeof(record->task));
		break;
	case PERF_RECORD_LOST:
		cursor_u64(in);		/* the event's id */
		fallthrough;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = cursor_u64(in);
		break;
	case PERF_RECORD_AUX:
		cursor_copy(in, &record->aux, sizeof(record->aux));
		break;
	case PERF_RECORD_ITRACE_START:
		take_thread(in, &record->itrace_start.pid, &record->itrace_start.tid);
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		take_thread(in, &record->context_switch.other_pid,
			    &record->context_switch.other_tid);
		fallthrough;
	case PERF_RECORD_SWITCH:
		record->context_switch.out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		record->aux_hw_id = cursor_u64(in);
		break;
	case PERF_RECORD_DEFERRED_CHAIN:
		take_deferred_chain(in, &record->deferred);
		break;
	case PERF_RECORD_AUXTRACE:
		cursor_copy(in, &record->auxtrace, sizeof(record->auxtrace));
		break;
	case PERF_RECORD_AUXTRACE_INFO:
		take_auxtrace_info(in, &record->auxtrace_info);
		break;
	case PERF_RECORD_TIME_CONV:
		take_time_conv(in, &record->time_conv);
		break;
	default:
		break;
	}
}

const char *perf_record_parse(const struct perf_event_attr *attr,
			      const struct perf_event_header *header, struct perf_record *record)
{
	struct cursor in = { .at = (const u8 *)header, .left = header->size };

	memset(record, 0, sizeof(*record));
	record->header = header;
	record->type = header->type;
	record->misc = header->misc;
	cursor_array(&in, 1, sizeof(*header));
	if (header->type == PERF_RECORD_SAMPLE) {
		if (!attr)
			return "event id";
		take_sample(&in, attr, &record->sample);
		return in.bad;
	}
	if (attr && attr->sample_id_all && header->type < PERF_RECORD_HEADER_ATTR)
		take_sample_id(&in, attr->sample_type & PERF_SAMPLE_ID_FIELDS, &record->sample);
	take_body(&in, record);
	return in.bad;
}

bool perf_record_id(const struct perf_event_attr *attr, const struct perf_event_header *header,
		    u64 *id)
{
	const u64 before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const u64 after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	size_t words = header->size / sizeof(u64);
	u64 fields = attr->sample_type;
	size_t index;

	if (!(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
		return false;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		fields = 0;
	if (header->type == PERF_RECORD_SAMPLE)
		index = 1 + count_bits(fields & before);
	else if (attr->sample_id_all)
		index = words - 1 - count_bits(fields & after);
	else
		return false;
	if (!index || index >= words)
		return false;
	*id = ((const u64 *)header)[index];
	return true;
}

const char *perf_record_name(u32 type)
{
	static const char *const kernel[] = {
		NULL, "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ",
		"SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH",
		"SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE",
		"AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",
	};
	static const char *const user[] = {
		"ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
		"AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",
		"STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE",
		"COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA", "SCHEDSTAT_CPU",
		"SCHEDSTAT_DOMAIN",
	};

	if (type < ARRAY_SIZE(kernel))
		return kernel[type];
	type -= PERF_RECORD_HEADER_ATTR;
	return type < ARRAY_SIZE(user) ? user[type] : NULL;
}

bool perf_regs_get(const struct perf_regs *regs, unsigned int reg, u64 *value)
{
	if (!regs->values || reg >= 64 || !(regs->mask & BIT_ULL(reg)))
		return false;
	*value = regs->values[count_bits(regs->mask & (BIT_ULL(reg) - 1))];
	return true;
}
