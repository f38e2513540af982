// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "uapi/pmu_ext.h"
#include "user/lib/arch.h"
#include "user/lib/util/must.h"
#include "user/lib/util/now.h"
#include "user/lib/writer/compressor.h"
#include "user/lib/writer/features.h"
#include "user/lib/event/pmu.h"
#include "user/lib/util/read_line.h"

#define COMPRESSION_ZSTD	1
#define MEM_TOPOLOGY_VERSION	1
#define CLOCK_DATA_VERSION	1

#define NODES	"/sys/devices/system/node/node"

static void put_u32(FILE *out, u32 value)
{
	fwrite(&value, sizeof(value), 1, out);
}

static void put_u64(FILE *out, u64 value)
{
	fwrite(&value, sizeof(value), 1, out);
}

static void put_string(FILE *out, const char *string)
{
	size_t length = strlen(string), padding = sizeof(u64) - length % sizeof(u64);

	put_u32(out, length + padding);
	fputs(string, out);
	fwrite(&(u64){ 0 }, 1, padding, out);
}

static void put_cmdline(FILE *out, char *const *words)
{
	u32 count = 0;

	while (words && words[count])
		count++;
	put_u32(out, count);
	for (u32 i = 0; i < count; i++)
		put_string(out, words[i]);
}

static void put_events(FILE *out, const struct perf_features *features)
{
	put_u32(out, features->nr_events);
	put_u32(out, PERF_WRITTEN_ATTR_SIZE);
	for (size_t i = 0; i < features->nr_events; i++) {
		const struct written_event *event = &features->events[i];

		fwrite(&event->attr, PERF_WRITTEN_ATTR_SIZE, 1, out);
		put_u32(out, event->nr_ids);
		put_string(out, event->name);
		fwrite(event->ids, sizeof(u64), event->nr_ids, out);
	}
}

/* 0 unless the event leads a group. */
static u32 group_size(const struct perf_features *features, size_t leader)
{
	size_t end = leader + 1;

	while (end < features->nr_events && features->events[end].is_member)
		end++;
	return features->events[leader].is_member || end == leader + 1 ? 0 : end - leader;
}

static bool put_groups(FILE *out, const struct perf_features *features)
{
	u32 count = 0;

	for (size_t i = 0; i < features->nr_events; i++)
		count += !!group_size(features, i);
	put_u32(out, count);
	for (size_t i = 0; i < features->nr_events; i++) {
		if (!group_size(features, i))
			continue;
		put_string(out, "{anon_group}");
		put_u32(out, i);
		put_u32(out, group_size(features, i));
	}
	return count;
}

static bool put_compression(FILE *out, const struct perf_features *features)
{
	put_u32(out, 0);
	put_u32(out, COMPRESSION_ZSTD);
	put_u32(out, features->compression);
	put_u32(out, features->compression_ratio);
	put_u32(out, COMPRESSOR_INPUT_SIZE);
	return features->compression;
}

/* With these, perf gives the time of day of a sample. */
static bool put_clock(FILE *out, const struct perf_features *features, unsigned int feature)
{
	const struct written_event *event = features->events;
	struct timespec step;

	if (!event || !event->attr.use_clockid || clock_getres(event->attr.clockid, &step))
		return false;
	if (feature == PERF_FEATURE_CLOCKID) {
		put_u64(out, step.tv_nsec);
		return true;
	}
	put_u32(out, CLOCK_DATA_VERSION);
	put_u32(out, event->attr.clockid);
	put_u64(out, now_ns(CLOCK_REALTIME));
	put_u64(out, now_ns(event->attr.clockid));
	return true;
}

static u64 node_memory(int node, const char *what)
{
	char path[64], key[32], value[32];

	snprintf(path, sizeof(path), NODES "%d/meminfo", node);
	snprintf(key, sizeof(key), "Node %d %s", node, what);
	return strtoull(read_field(path, key, value, sizeof(value)), NULL, 10);
}

/* perf c2c refuses a file without this. */
static bool put_nodes(FILE *out)
{
	glob_t nodes;

	if (glob(NODES "[0-9]*", 0, NULL, &nodes))
		return false;
	put_u32(out, nodes.gl_pathc);
	for (size_t i = 0; i < nodes.gl_pathc; i++) {
		int node = (int)strtol(nodes.gl_pathv[i] + strlen(NODES), NULL, 10);
		char cpus[4096];

		put_u32(out, node);
		put_u64(out, node_memory(node, "MemTotal"));
		put_u64(out, node_memory(node, "MemFree"));
		read_line(cpus, sizeof(cpus), NODES "%d/cpulist", node);
		put_string(out, cpus);
	}
	globfree(&nodes);
	return true;
}

/* A bit for each block of physical memory that the node holds. */
static void put_node_blocks(FILE *out, const char *node)
{
	char pattern[PATH_MAX];
	glob_t blocks = {};
	u64 *bitmap, bits = 0;
	size_t prefix;

	prefix = snprintf(pattern, sizeof(pattern), "%s/memory[0-9]*", node) - strlen("[0-9]*");
	glob(pattern, GLOB_NOSORT, NULL, &blocks);
	for (size_t i = 0; i < blocks.gl_pathc; i++)
		bits = MAX(bits, strtoull(blocks.gl_pathv[i] + prefix, NULL, 10) + 1);
	bitmap = must(calloc(bits / 64 + 1, sizeof(*bitmap)));
	for (size_t i = 0; i < blocks.gl_pathc; i++) {
		u64 block = strtoull(blocks.gl_pathv[i] + prefix, NULL, 10);

		bitmap[block / 64] |= BIT_ULL(block % 64);
	}
	put_u64(out, strtoull(node + strlen(NODES), NULL, 10));
	/* The node's size, then the bitmap's. */
	put_u64(out, bits);
	put_u64(out, bits);
	fwrite(bitmap, sizeof(*bitmap), howmany(bits, 64), out);
	free(bitmap);
	globfree(&blocks);
}

/* With this, perf c2c gives the node of a physical address. */
static bool put_memory(FILE *out)
{
	char size[32];
	glob_t nodes;

	if (!read_line(size, sizeof(size), "/sys/devices/system/memory/block_size_bytes") ||
	    glob(NODES "[0-9]*", 0, NULL, &nodes))
		return false;
	put_u64(out, MEM_TOPOLOGY_VERSION);
	put_u64(out, strtoull(size, NULL, 16));
	put_u64(out, nodes.gl_pathc);
	for (size_t i = 0; i < nodes.gl_pathc; i++)
		put_node_blocks(out, nodes.gl_pathv[i]);
	globfree(&nodes);
	return true;
}

static void count_pmu(const char *name, void *count)
{
	++*(u32 *)count;
}

static void put_pmu(const char *name, void *out)
{
	put_u32(out, pmu_type(name));
	put_string(out, name);
}

static bool put_pmus(FILE *out)
{
	u32 count = 0;

	pmu_list(NULL, NULL, count_pmu, &count);
	put_u32(out, count);
	pmu_list(NULL, NULL, put_pmu, out);
	return count;
}

static bool put_cpu(FILE *out, unsigned int feature)
{
	struct arch_cpu cpu;
	const char *text = feature == PERF_FEATURE_CPUID ? cpu.id : cpu.name;

	arch_cpu_read(&cpu);
	put_string(out, text);
	return *text;
}

static bool put_machine_feature(FILE *out, unsigned int feature)
{
	struct utsname names;

	uname(&names);
	switch (feature) {
	case PERF_FEATURE_HOSTNAME:
		put_string(out, names.nodename);
		return true;
	case PERF_FEATURE_OS_RELEASE:
		put_string(out, names.release);
		return true;
	case PERF_FEATURE_ARCH:
		put_string(out, arch_machine.name);
		return true;
	case PERF_FEATURE_NR_CPUS:
		put_u32(out, sysconf(_SC_NPROCESSORS_CONF));
		put_u32(out, sysconf(_SC_NPROCESSORS_ONLN));
		return true;
	case PERF_FEATURE_CPU_DESC:
	case PERF_FEATURE_CPUID:
		return put_cpu(out, feature);
	case PERF_FEATURE_NUMA_TOPOLOGY:
		return put_nodes(out);
	case PERF_FEATURE_PMU_MAPPINGS:
		return put_pmus(out);
	default:
		return false;
	}
}

static bool has_field(const struct perf_features *features, u64 field)
{
	for (size_t i = 0; i < features->nr_events; i++) {
		if (features->events[i].attr.sample_type & field)
			return true;
	}
	return false;
}

static bool put_feature(FILE *out, const struct perf_features *features, unsigned int feature)
{
	switch (feature) {
	case PERF_FEATURE_BUILD_ID:
		for (size_t i = 0; i < features->build_ids.count; i++)
			fwrite(features->build_ids.entries[i],
			       features->build_ids.entries[i]->header.size, 1, out);
		return features->build_ids.count;
	case PERF_FEATURE_VERSION:
		put_string(out, *features->version ? features->version : PERF_WRITER_VERSION);
		return true;
	case PERF_FEATURE_CMDLINE:
		put_cmdline(out, features->cmdline);
		return features->cmdline;
	case PERF_FEATURE_EVENT_DESC:
		put_events(out, features);
		return true;
	case PERF_FEATURE_GROUP_DESC:
		return put_groups(out, features);
	case PERF_FEATURE_COMPRESSED:
		return put_compression(out, features);
	case PERF_FEATURE_CLOCKID:
	case PERF_FEATURE_CLOCK_DATA:
		return put_clock(out, features, feature);
	case PERF_FEATURE_BRANCH_STACK:
		return has_field(features, PERF_SAMPLE_BRANCH_STACK);
	case PERF_FEATURE_MEM_TOPOLOGY:
		return has_field(features, PERF_SAMPLE_ADDR) && put_memory(out);
	case PERF_FEATURE_AUXTRACE:
		if (!features->nr_auxtraces)
			return false;
		put_u64(out, features->nr_auxtraces);
		fwrite(features->auxtraces, sizeof(struct perf_section), features->nr_auxtraces,
		       out);
		return true;
	default:
		return put_machine_feature(out, feature);
	}
}

char *perf_features_make(const struct perf_features *features, unsigned int feature, size_t *size)
{
	char *bytes = NULL;
	FILE *out = must(open_memstream(&bytes, size));
	bool present = put_feature(out, features, feature);

	must(fclose(out) ? NULL : bytes);
	if (present)
		return bytes;
	free(bytes);
	return NULL;
}

void perf_features_release(struct perf_features *features)
{
	for (size_t i = 0; i < features->nr_events; i++) {
		free(features->events[i].name);
		free(features->events[i].ids);
	}
	build_ids_release(&features->build_ids);
	free(features->events);
	free(features->auxtraces);
}
