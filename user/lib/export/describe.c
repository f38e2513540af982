// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "user/lib/perfdata/data_source.h"
#include "user/lib/perfdata/regs.h"
#include "user/lib/event/parse.h"
#include "user/lib/util/must.h"
#include "user/lib/export/describe.h"

static const char *const sample_field_names[64] = {
	"ip", "tid", "time", "addr", "read", "callchain", "id", "cpu", "period", "stream_id", "raw",
	"branch_stack", "regs_user", "stack_user", "weight", "data_src", "identifier",
	"transaction", "regs_intr", "phys_addr", "aux", "cgroup", "data_page_size",
	"code_page_size", "weight_struct",
};

static const char *const read_format_names[64] = {
	"total_time_enabled", "total_time_running", "id", "group", "lost",
};

/* The word of bit fields that follows read_format. */
#define ATTR_FLAGS_OFFSET	(offsetof(struct perf_event_attr, read_format) + sizeof(u64))
#define ATTR_PRECISE_IP_BITS	GENMASK_ULL(16, 15)

static const char *const attr_flag_names[64] = {
	"disabled", "inherit", "pinned", "exclusive", "exclude_user", "exclude_kernel",
	"exclude_hv", "exclude_idle", "mmap", "comm", "freq", "inherit_stat", "enable_on_exec",
	"task", "watermark", NULL, NULL, "mmap_data", "sample_id_all", "exclude_host",
	"exclude_guest", "exclude_callchain_kernel", "exclude_callchain_user", "mmap2", "comm_exec",
	"use_clockid", "context_switch", "write_backward", "namespaces", "ksymbol", "bpf_event",
	"aux_output", "cgroup", "text_poke", "build_id", "inherit_thread", "remove_on_exec",
	"sigtrap", "defer_callchain", "defer_output",
};

static const char *const aux_flag_names[64] = { "truncated", "overwrite", "partial", "collision" };

static json_object *object_of_kind(const char *kind)
{
	json_object *object = json_object_new_object();

	field_text(object, "kind", kind);
	return object;
}

/* A bit without a name is given by its value. */
static void field_bits(json_object *object, const char *key, u64 bits, const char *const *names)
{
	json_object *list = field_array(object, key);

	for (; bits; bits &= bits - 1) {
		const char *name = names[__builtin_ctzll(bits)];

		json_object_array_add(list, name ? text_json(name) : text_json_hex(bits & -bits));
	}
}

static void field_words(json_object *object, const char *key, const u64 *words, size_t count)
{
	json_object *list = field_array(object, key);

	for (size_t i = 0; i < count; i++)
		json_object_array_add(list, text_json_hex(words[i]));
}

static void field_bytes(json_object *object, const char *key, const u8 *bytes, size_t size)
{
	char *text = must(calloc(2 * size + 1, 1));

	text_hex(text, bytes, size);
	field_text(object, key, text);
	free(text);
}

json_object *perf_describe_file(const struct perf_file *file)
{
	const struct perf_file_info *info = perf_file_info(file);
	json_object *object = object_of_kind("file");

	field_text(object, "mode", info->pipe ? "pipe" : "file");
	field_text(object, "arch", info->arch);
	field_text(object, "hostname", info->hostname);
	field_text(object, "os_release", info->os_release);
	field_text(object, "version", info->version);
	field_text(object, "cpuid", info->cpuid);
	field_text(object, "cpu", info->cpu_desc);
	return object;
}

json_object *perf_describe_build_id(const struct perf_file_build_id *entry)
{
	json_object *object = object_of_kind("build_id");

	field_bytes(object, "id", entry->id, entry->size);
	field_text(object, "filename", entry->filename);
	return object;
}

static void field_reg_mask(json_object *object, const char *key, const char *arch, u64 mask)
{
	char name[REG_NAME_SIZE];
	json_object *names;

	object = field_object(object, key);
	field_hex(object, "mask", mask);
	names = field_array(object, "names");
	for (unsigned int reg = 0; reg < 64; reg++) {
		if (mask & BIT_ULL(reg))
			json_object_array_add(names, text_json(regs_name(arch, reg, name)));
	}
}

static void describe_sampling(json_object *object, const char *arch,
			      const struct perf_event_attr *attr)
{
	const char *filters[64];

	field_number(object, attr->freq ? "sample_freq" : "sample_period", attr->sample_period);
	field_number(object, "precise_ip", attr->precise_ip);
	field_bits(object, "sample_type", attr->sample_type, sample_field_names);
	for (unsigned int bit = 0; bit < ARRAY_SIZE(filters); bit++)
		filters[bit] = branch_filter_name(bit);
	if (attr->branch_sample_type)
		field_bits(object, "branch_sample_type", attr->branch_sample_type, filters);
	if (attr->sample_regs_intr)
		field_reg_mask(object, "sample_regs_intr", arch, attr->sample_regs_intr);
	if (attr->sample_regs_user)
		field_reg_mask(object, "sample_regs_user", arch, attr->sample_regs_user);
	if (attr->sample_stack_user)
		field_number(object, "sample_stack_user", attr->sample_stack_user);
	if (attr->sample_max_stack)
		field_number(object, "sample_max_stack", attr->sample_max_stack);
	if (attr->aux_sample_size)
		field_number(object, "aux_sample_size", attr->aux_sample_size);
}

json_object *perf_describe_event(const struct perf_file *file, const struct perf_file_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	json_object *object = object_of_kind("event");
	u64 flags;

	field_number(object, "index", event->index);
	field_text(object, "name", event->name);
	field_text(object, "pmu", perf_file_pmu_name(file, attr->type));
	field_number(object, "type", attr->type);
	field_number(object, "size", event->attr_size);
	field_number(object, "ids", event->nr_ids);
	field_hex(object, "config", attr->config);
	field_hex(object, "config1", attr->config1);
	field_hex(object, "config2", attr->config2);
	if (event->config3)
		field_hex(object, "config3", event->config3);
	describe_sampling(object, perf_file_info(file)->arch, attr);
	field_bits(object, "read_format", attr->read_format, read_format_names);
	memcpy(&flags, (const u8 *)attr + ATTR_FLAGS_OFFSET, sizeof(flags));
	field_bits(object, "flags", flags & ~ATTR_PRECISE_IP_BITS, attr_flag_names);
	if (attr->use_clockid)
		field_id(object, "clockid", attr->clockid);
	if (attr->wakeup_events)
		field_number(object, attr->watermark ? "wakeup_watermark" : "wakeup_events",
			     attr->wakeup_events);
	if (attr->aux_watermark)
		field_number(object, "aux_watermark", attr->aux_watermark);
	if (attr->bp_type)
		field_number(object, "bp_type", attr->bp_type);
	if (event->sig_data)
		field_hex(object, "sig_data", event->sig_data);
	return object;
}

/* What the hardware left unknown is left out. */
static void describe_branch(json_object *object, const struct perf_branch_entry *branch)
{
	static const char *const types[16] = {
		NULL, "cond", "uncond", "ind", "call", "ind_call", "ret", "syscall", "sysret",
		"cond_call", "cond_ret", "eret", "irq", "serror", "no_tx", "extended",
	};
	static const char *const levels[8] = { NULL, "user", "kernel", "hv" };
	static const char *const speculation[4] = {
		NULL, "wrong_path", "not_speculative", "correct_path",
	};

	field_hex(object, "from", branch->from);
	field_hex(object, "to", branch->to);
	if (branch->type)
		field_text(object, "type", types[branch->type]);
	if (branch->type == PERF_BR_EXTEND_ABI)
		field_number(object, "new_type", PERF_NEWER(branch)->new_type);
	if (PERF_NEWER(branch)->priv)
		field_text(object, "priv", levels[PERF_NEWER(branch)->priv]);
	if (branch->mispred || branch->predicted)
		field_bool(object, "mispredicted", branch->mispred);
	if (branch->cycles)
		field_number(object, "cycles", branch->cycles);
	if (PERF_NEWER(branch)->spec)
		field_text(object, "speculation", speculation[PERF_NEWER(branch)->spec]);
	if (branch->in_tx)
		field_bool(object, "in_tx", true);
	if (branch->abort)
		field_bool(object, "abort", true);
}

static void describe_branches(json_object *object, const struct perf_record *record)
{
	json_object *list;

	if (record->event && record->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		field_id(object, "hw_index", record->sample.branch_hw_index);
	list = field_array(object, "branches");
	for (u64 i = 0; i < record->sample.nr_branches; i++) {
		json_object *entry = element_object(list);

		describe_branch(entry, &record->sample.branches[i]);
		if (record->sample.branch_counters)
			field_hex(entry, "counters", record->sample.branch_counters[i]);
	}
}

static void field_regs(json_object *object, const char *key, const char *arch,
		       const struct perf_regs *regs)
{
	char name[REG_NAME_SIZE];
	u64 value;

	object = field_object(object, key);
	field_number(object, "abi", regs->abi * 32);
	for (unsigned int reg = 0; reg < 64; reg++) {
		if (perf_regs_get(regs, reg, &value))
			json_object_object_add(object, regs_name(arch, reg, name),
					       text_json_hex(value));
	}
}

static void describe_sample_id(json_object *object, const struct perf_sample *sample)
{
	if (sample->fields & PERF_SAMPLE_TID) {
		field_id(object, "pid", sample->pid);
		field_id(object, "tid", sample->tid);
	}
	if (sample->fields & PERF_SAMPLE_TIME)
		field_number(object, "time", sample->time);
	if (sample->fields & PERF_SAMPLE_CPU)
		field_id(object, "cpu", sample->cpu);
	if (sample->fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER))
		field_number(object, "id", sample->id);
	if (sample->fields & PERF_SAMPLE_STREAM_ID)
		field_number(object, "stream_id", sample->stream_id);
}

static void describe_access(json_object *object, const struct perf_sample *sample)
{
	char words[DATA_SOURCE_TEXT_SIZE];

	if (sample->fields & PERF_SAMPLE_ADDR)
		field_hex(object, "addr", sample->addr);
	if (sample->fields & PERF_SAMPLE_PHYS_ADDR)
		field_hex(object, "phys_addr", sample->phys_addr);
	if (sample->fields & PERF_SAMPLE_DATA_PAGE_SIZE)
		field_number(object, "data_page_size", sample->data_page_size);
	if (sample->fields & PERF_SAMPLE_WEIGHT_TYPE)
		field_number(object, "weight", sample->weight);
	if (sample->fields & PERF_SAMPLE_WEIGHT_STRUCT) {
		field_number(object, "weight2", sample->weight2);
		field_number(object, "weight3", sample->weight3);
	}
	if (sample->fields & PERF_SAMPLE_DATA_SRC) {
		field_hex(object, "data_src", sample->data_src);
		field_text(object, "data_source", data_source_text(sample->data_src, words));
	}
}

static void describe_sample(json_object *object, const char *arch, const struct perf_record *record)
{
	static const char *const modes[8] = {
		"unknown", "kernel", "user", "hv", "guest_kernel", "guest_user",
	};
	const struct perf_sample *sample = &record->sample;

	describe_sample_id(object, sample);
	field_text(object, "mode", modes[record->misc & PERF_RECORD_MISC_CPUMODE_MASK]);
	if (sample->fields & PERF_SAMPLE_IP)
		field_hex(object, "ip", sample->ip);
	if (record->misc & PERF_RECORD_MISC_EXACT_IP)
		field_bool(object, "exact_ip", true);
	if (sample->fields & PERF_SAMPLE_PERIOD)
		field_number(object, "period", sample->period);
	describe_access(object, sample);
	if (sample->fields & PERF_SAMPLE_CODE_PAGE_SIZE)
		field_number(object, "code_page_size", sample->code_page_size);
	if (sample->fields & PERF_SAMPLE_TRANSACTION)
		field_hex(object, "transaction", sample->transaction);
	if (sample->fields & PERF_SAMPLE_CGROUP)
		field_number(object, "cgroup", sample->cgroup);
	if (sample->fields & PERF_SAMPLE_STACK_USER)
		field_number(object, "stack_size", sample->stack_size);
	if (sample->fields & PERF_SAMPLE_AUX)
		field_number(object, "aux_size", sample->aux_size);
	if (sample->fields & PERF_SAMPLE_RAW)
		field_bytes(object, "raw", sample->raw, sample->raw_size);
	if (sample->fields & PERF_SAMPLE_READ)
		field_words(object, "read", sample->read, sample->nr_read);
	if (sample->fields & PERF_SAMPLE_CALLCHAIN)
		field_words(object, "callchain", sample->callchain, sample->nr_callchain);
	if (sample->cookie)
		field_hex(object, "cookie", sample->cookie);
	if (sample->fields & PERF_SAMPLE_BRANCH_STACK)
		describe_branches(object, record);
	if (sample->fields & PERF_SAMPLE_REGS_INTR)
		field_regs(object, "regs_intr", arch, &sample->intr_regs);
	if (sample->fields & PERF_SAMPLE_REGS_USER)
		field_regs(object, "regs_user", arch, &sample->user_regs);
}

static void field_thread(json_object *object, u32 pid, u32 tid)
{
	field_id(object, "pid", pid);
	field_id(object, "tid", tid);
}

static void describe_mmap(json_object *object, const struct perf_mmap *map)
{
	const char prot[] = {
		map->prot & PROT_READ ? 'r' : '-', map->prot & PROT_WRITE ? 'w' : '-',
		map->prot & PROT_EXEC ? 'x' : '-', '\0'
	};

	field_thread(object, map->pid, map->tid);
	field_hex(object, "start", map->start);
	field_hex(object, "len", map->len);
	field_hex(object, "pgoff", map->pgoff);
	field_text(object, "prot", prot);
	if (map->build_id_size)
		field_bytes(object, "build_id", map->build_id, map->build_id_size);
	if (map->inode)
		field_number(object, "inode", map->inode);
	field_text(object, "filename", map->filename);
}

static void describe_trace_body(json_object *object, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_AUX:
		field_hex(object, "aux_offset", record->aux.offset);
		field_number(object, "aux_size", record->aux.size);
		field_bits(object, "flags", record->aux.flags, aux_flag_names);
		break;
	case PERF_RECORD_AUXTRACE:
		field_hex(object, "aux_offset", record->auxtrace.offset);
		field_number(object, "aux_size", record->auxtrace.size);
		field_hex(object, "reference", record->auxtrace.reference);
		field_id(object, "ring", record->auxtrace.idx);
		field_id(object, "tid", record->auxtrace.tid);
		field_id(object, "cpu", record->auxtrace.cpu);
		break;
	case PERF_RECORD_AUXTRACE_INFO:
		field_number(object, "type", record->auxtrace_info.type);
		field_words(object, "words", record->auxtrace_info.priv,
			    record->auxtrace_info.nr_priv);
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		field_hex(object, "hw_id", record->aux_hw_id);
		break;
	case PERF_RECORD_ITRACE_START:
		field_thread(object, record->itrace_start.pid, record->itrace_start.tid);
		break;
	case PERF_RECORD_TIME_CONV:
		field_number(object, "time_shift", record->time_conv.time_shift);
		field_number(object, "time_mult", record->time_conv.time_mult);
		field_hex(object, "time_zero", record->time_conv.time_zero);
		break;
	default:
		field_number(object, "type", record->type);
		field_number(object, "size", record->header->size);
	}
}

static void describe_body(json_object *object, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		describe_mmap(object, &record->mmap);
		break;
	case PERF_RECORD_COMM:
		field_thread(object, record->comm.pid, record->comm.tid);
		field_bool(object, "exec", record->comm.exec);
		field_text(object, "name", record->comm.name);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		field_thread(object, record->task.pid, record->task.tid);
		field_id(object, "ppid", record->task.ppid);
		field_id(object, "ptid", record->task.ptid);
		field_number(object, "time", record->task.time);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		field_number(object, "lost", record->lost);
		break;
	case PERF_RECORD_DEFERRED_CHAIN:
		field_hex(object, "cookie", record->deferred.cookie);
		field_words(object, "callchain", record->deferred.ips, record->deferred.nr_ips);
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		field_id(object, "other_pid", record->context_switch.other_pid);
		field_id(object, "other_tid", record->context_switch.other_tid);
		fallthrough;
	case PERF_RECORD_SWITCH:
		field_bool(object, "out", record->context_switch.out);
		break;
	default:
		describe_trace_body(object, record);
	}
}

json_object *perf_describe_record(const struct perf_file *file, const struct perf_record *record)
{
	json_object *object = object_of_kind(perf_record_name(record->type) ?: "UNKNOWN");

	if (record->part)
		field_text(object, "part", record->part);
	field_hex(object, "offset", record->offset);
	if (record->event)
		field_number(object, "event", record->event->index);
	if (record->type == PERF_RECORD_SAMPLE) {
		describe_sample(object, perf_file_info(file)->arch, record);
		return object;
	}
	describe_body(object, record);
	if (record->sample.fields)
		describe_sample_id(field_object(object, "sample_id"), &record->sample);
	return object;
}
