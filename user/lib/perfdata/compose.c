// SPDX-License-Identifier: GPL-2.0
#include "user/lib/perfdata/compose.h"
#include "user/lib/perfdata/format.h"

struct output {
	union perf_record_buffer *buffer;
	size_t size;
	bool too_large;
};

/* NULL @bytes stand for zeros. */
static void put(struct output *out, const void *bytes, u64 size)
{
	u8 *to = (u8 *)out->buffer + out->size;

	if (size > sizeof(*out->buffer) - out->size) {
		out->too_large = true;
		return;
	}
	if (bytes)
		memcpy(to, bytes, size);
	else
		memset(to, 0, size);
	out->size += size;
}

static void put_padded(struct output *out, const void *bytes, u64 size)
{
	put(out, bytes, size);
	put(out, NULL, -out->size % sizeof(u64));
}

static void put_u64(struct output *out, u64 value)
{
	put(out, &value, sizeof(value));
}

static void put_if(struct output *out, u64 present, u64 value)
{
	if (present)
		put_u64(out, value);
}

static u64 pair(u32 first, u32 second)
{
	return (u64)second << 32 | first;
}

static void put_sample_head(struct output *out, u64 fields, const struct perf_sample *sample)
{
	put_if(out, fields & PERF_SAMPLE_IDENTIFIER, sample->id);
	put_if(out, fields & PERF_SAMPLE_IP, sample->ip);
	put_if(out, fields & PERF_SAMPLE_TID, pair(sample->pid, sample->tid));
	put_if(out, fields & PERF_SAMPLE_TIME, sample->time);
	put_if(out, fields & PERF_SAMPLE_ADDR, sample->addr);
	put_if(out, fields & PERF_SAMPLE_ID, sample->id);
	put_if(out, fields & PERF_SAMPLE_STREAM_ID, sample->stream_id);
	put_if(out, fields & PERF_SAMPLE_CPU, sample->cpu);
	put_if(out, fields & PERF_SAMPLE_PERIOD, sample->period);
}

static void put_regs(struct output *out, u64 mask, const struct perf_regs *regs)
{
	put_u64(out, regs->abi);
	if (regs->abi != PERF_SAMPLE_REGS_ABI_NONE)
		put(out, regs->values, __builtin_popcountll(mask) * sizeof(u64));
}

static void put_branches(struct output *out, u64 filter, const struct perf_sample *sample)
{
	put_u64(out, sample->nr_branches);
	put_if(out, filter & PERF_SAMPLE_BRANCH_HW_INDEX, sample->branch_hw_index);
	put(out, sample->branches, sample->nr_branches * sizeof(*sample->branches));
	if (filter & PERF_BRANCH_HAS_COUNTERS)
		put(out, NULL, sample->nr_branches * sizeof(u64));
}

static void put_sample_arrays(struct output *out, const struct perf_event_attr *attr,
			      const struct perf_sample *sample)
{
	u64 fields = attr->sample_type;

	if (fields & PERF_SAMPLE_READ)
		put(out, sample->read, sample->nr_read * sizeof(u64));
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		put_u64(out, sample->nr_callchain);
		put(out, sample->callchain, sample->nr_callchain * sizeof(u64));
	}
	if (fields & PERF_SAMPLE_RAW) {
		u32 size = roundup(sample->raw_size + sizeof(size), sizeof(u64)) - sizeof(size);

		put(out, &size, sizeof(size));
		put_padded(out, sample->raw, sample->raw_size);
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		put_branches(out, attr->branch_sample_type, sample);
	if (fields & PERF_SAMPLE_REGS_USER)
		put_regs(out, attr->sample_regs_user, &sample->user_regs);
	if (fields & PERF_SAMPLE_STACK_USER) {
		put_u64(out, roundup(sample->stack_size, sizeof(u64)));
		put_padded(out, sample->stack, sample->stack_size);
		put_if(out, sample->stack_size, sample->stack_size);
	}
}

static void put_sample_tail(struct output *out, const struct perf_event_attr *attr,
			    const struct perf_sample *sample)
{
	u64 fields = attr->sample_type;

	put_if(out, fields & PERF_SAMPLE_WEIGHT, sample->weight);
	put_if(out, fields & PERF_SAMPLE_WEIGHT_STRUCT,
	       pair(sample->weight, (u32)sample->weight3 << 16 | sample->weight2));
	put_if(out, fields & PERF_SAMPLE_DATA_SRC, sample->data_src);
	put_if(out, fields & PERF_SAMPLE_TRANSACTION, sample->transaction);
	if (fields & PERF_SAMPLE_REGS_INTR)
		put_regs(out, attr->sample_regs_intr, &sample->intr_regs);
	put_if(out, fields & PERF_SAMPLE_PHYS_ADDR, sample->phys_addr);
	put_if(out, fields & PERF_SAMPLE_CGROUP, sample->cgroup);
	put_if(out, fields & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	put_if(out, fields & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
	if (fields & PERF_SAMPLE_AUX) {
		put_u64(out, roundup(sample->aux_size, sizeof(u64)));
		put_padded(out, sample->aux, sample->aux_size);
	}
}

static void put_file_identity(struct output *out, const struct perf_mmap *map)
{
	if (map->build_id_size) {
		u32 size = map->build_id_size;

		out->buffer->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		put(out, &size, sizeof(size));
		put(out, map->build_id, sizeof(map->build_id));
		return;
	}
	put_u64(out, pair(map->major, map->minor));
	put_u64(out, map->inode);
	put_u64(out, map->inode_generation);
}

static void put_mmap(struct output *out, u32 type, const struct perf_mmap *map)
{
	put_u64(out, pair(map->pid, map->tid));
	put_u64(out, map->start);
	put_u64(out, map->len);
	put_u64(out, map->pgoff);
	if (type == PERF_RECORD_MMAP2) {
		put_file_identity(out, map);
		put_u64(out, pair(map->prot, map->flags));
	}
	put_padded(out, map->filename, strlen(map->filename) + 1);
}

static void put_body(struct output *out, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		put_mmap(out, record->type, &record->mmap);
		break;
	case PERF_RECORD_COMM:
		if (record->comm.exec)
			out->buffer->header.misc |= PERF_RECORD_MISC_COMM_EXEC;
		put_u64(out, pair(record->comm.pid, record->comm.tid));
		put_padded(out, record->comm.name, strlen(record->comm.name) + 1);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		put(out, &record->task, sizeof(record->task));
		break;
	case PERF_RECORD_LOST:
		put_u64(out, record->sample.id);
		fallthrough;
	case PERF_RECORD_LOST_SAMPLES:
		put_u64(out, record->lost);
		break;
	case PERF_RECORD_AUX:
		put(out, &record->aux, sizeof(record->aux));
		break;
	case PERF_RECORD_ITRACE_START:
		put_u64(out, pair(record->itrace_start.pid, record->itrace_start.tid));
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		put_u64(out, pair(record->context_switch.other_pid,
				  record->context_switch.other_tid));
		fallthrough;
	case PERF_RECORD_SWITCH:
		if (record->context_switch.out)
			out->buffer->header.misc |= PERF_RECORD_MISC_SWITCH_OUT;
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		put_u64(out, record->aux_hw_id);
		break;
	case PERF_RECORD_AUXTRACE:
		put(out, &record->auxtrace, sizeof(record->auxtrace));
		break;
	case PERF_RECORD_AUXTRACE_INFO:
		put_u64(out, record->auxtrace_info.type);
		put(out, record->auxtrace_info.priv, record->auxtrace_info.nr_priv * sizeof(u64));
		break;
	case PERF_RECORD_TIME_CONV:
		put(out, &record->time_conv, sizeof(record->time_conv));
		break;
	default:
		break;
	}
}

static void put_sample_id(struct output *out, u64 fields, const struct perf_sample *sample)
{
	put_sample_head(out, fields & PERF_SAMPLE_ID_FIELDS & ~PERF_SAMPLE_IDENTIFIER, sample);
	put_if(out, fields & PERF_SAMPLE_IDENTIFIER, sample->id);
}

const struct perf_event_header *perf_record_compose(const struct perf_event_attr *attr,
						    const struct perf_record *record,
						    union perf_record_buffer *buffer)
{
	struct output out = { .buffer = buffer, .size = sizeof(buffer->header) };

	buffer->header = (struct perf_event_header){ .type = record->type, .misc = record->misc };
	if (record->type == PERF_RECORD_SAMPLE) {
		put_sample_head(&out, attr->sample_type, &record->sample);
		put_sample_arrays(&out, attr, &record->sample);
		put_sample_tail(&out, attr, &record->sample);
	} else {
		put_body(&out, record);
		if (record->type < PERF_RECORD_HEADER_ATTR && attr->sample_id_all)
			put_sample_id(&out, attr->sample_type, &record->sample);
	}
	buffer->header.size = out.size;
	return out.too_large ? NULL : &buffer->header;
}
