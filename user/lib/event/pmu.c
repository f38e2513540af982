// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "user/lib/arch.h"
#include "user/lib/event/pmu.h"
#include "user/lib/util/read_line.h"

const char *pmu_sysfs_root = "/sys/bus/event_source/devices";

const struct pmu_terms pmu_terms[] = {
	{ "ext_lbr", {}, lbr_terms },
	{ "ext_ibs", { "ibs_op", "cpu" }, ibs_terms },
	{ "ext_pt", { "intel_pt" }, pt_terms },
	{}
};

bool pmu_read(const char *pmu, const char *file, char *buf, size_t size)
{
	return read_line(buf, size, "%s/%s/%s", pmu_sysfs_root, pmu, file);
}

bool pmu_read_number(const char *pmu, const char *file, int base, u64 *value)
{
	char line[32], *end;

	pmu_read(pmu, file, line, sizeof(line));
	*value = strtoull(line, &end, base);
	return end != line;
}

int pmu_type(const char *pmu)
{
	u64 type;

	return pmu_read_number(pmu, "type", 10, &type) ? (int)type : -1;
}

void pmu_list(const char *pmu, const char *folder, void (*visit)(const char *name, void *context),
	      void *context)
{
	struct dirent **entries = NULL;
	char path[PATH_MAX];
	int count;

	snprintf(path, sizeof(path), "%s/%s/%s", pmu_sysfs_root, pmu ?: "", pmu ? folder : "");
	count = scandir(path, &entries, NULL, alphasort);
	for (int i = 0; i < count; i++) {
		/* This also leaves out an event's NAME.scale and NAME.unit. */
		if (!strchr(entries[i]->d_name, '.'))
			visit(entries[i]->d_name, context);
		free(entries[i]);
	}
	free(entries);
}

/* Parses ranges such as "0-7,32-35"; 0 if they are not that. */
static u64 parse_bits(char *text)
{
	u64 mask = 0;

	do {
		unsigned long low = strtoul(text, &text, 10);
		unsigned long high = *text == '-' ? strtoul(text + 1, &text, 10) : low;

		if (low > high || high > 63)
			return 0;
		mask |= GENMASK_ULL(high, low);
	} while (*text++ == ',');
	return mask;
}

bool pmu_format(const char *pmu, const char *term, struct pmu_format *format)
{
	static const char *const words[] = { "config:", "config1:", "config2:" };
	char line[128];

	*format = (struct pmu_format){};
	read_line(line, sizeof(line), "%s/%s/format/%s", pmu_sysfs_root, pmu, term);
	for (unsigned int i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strncmp(line, words[i], strlen(words[i])))
			*format = (struct pmu_format){ i, parse_bits(line + strlen(words[i])) };
	}
	return format->mask;
}

int pmu_check_machine(const char *pmu, struct failure *why)
{
	if (arch_machine.has_x86_formats ||
	    (strcmp(pmu, "ext_pt") != 0 && strcmp(pmu, "intel_pt") != 0))
		return 0;
	return fail(why, "Intel PT (intel_pt, ext_pt) is a trace of x86 code; %s has none",
		    arch_machine.name);
}

bool pmu_is_module(const char *pmu)
{
	struct pmu_format format;

	return *pmu && pmu_format(pmu, "trigger", &format);
}

const struct term *pmu_module_terms(const char *pmu)
{
	for (const struct pmu_terms *row = pmu_terms; row->pmu && pmu_is_module(pmu); row++) {
		for (size_t i = 0; i < ARRAY_SIZE(row->drop_in_names); i++) {
			if (!strcmp(pmu, row->pmu) || !strcmp(pmu, row->drop_in_names[i] ?: ""))
				return row->terms;
		}
	}
	return NULL;
}

bool pmu_format_set(const struct pmu_format *format, struct perf_event_attr *attr, u64 value)
{
	u64 *const words[] = { &attr->config, &attr->config1, &attr->config2 };
	u64 word = *words[format->word] & ~format->mask;

	for (u64 left = format->mask; left; left &= left - 1, value >>= 1) {
		if (value & 1)
			word |= left & -left;
	}
	if (!value)
		*words[format->word] = word;
	return !value;
}
