// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "user/lib/symbols/kernel_layout.h"
#include "user/lib/util/array.h"

u64 kernel_symbol(const char *name)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024], *rest;
	u64 found = 0;

	if (!symbols)
		return 0;
	while (fgets(line, sizeof(line), symbols)) {
		u64 address = strtoull(line, &rest, 16);

		rest[strcspn(rest, "\n")] = '\0';
		if (strlen(rest) > strlen(" T ") && !strcmp(rest + strlen(" T "), name)) {
			found = address;
			break;
		}
	}
	fclose(symbols);
	return found;
}

static int compare_modules(const void *left, const void *right)
{
	const struct kernel_module *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

struct kernel_module *kernel_modules(const char *path, size_t *count)
{
	struct kernel_module *modules = NULL, module;
	FILE *list = fopen(path, "re");
	char *line = NULL;
	size_t room;
	u64 size;

	*count = 0;
	if (!list)
		return NULL;
	while (getline(&line, &room, list) > 0) {
		/* NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers */
		if (sscanf(line, "%63s %llu %*s %*s %*s %llx", module.name, &size,
			   &module.start) != 3 || !module.start)
			continue;
		module.end = module.start + MIN(size, U64_MAX - module.start);
		modules = array_grow(modules, *count, sizeof(module));
		modules[(*count)++] = module;
	}
	free(line);
	fclose(list);
	if (*count)
		qsort(modules, *count, sizeof(module), compare_modules);
	for (size_t i = 1; i < *count; i++)
		modules[i - 1].end = MIN(modules[i - 1].end, modules[i].start);
	return modules;
}

size_t kernel_build_id(const char *module, u8 id[IMAGE_BUILD_ID_MAX])
{
	char path[PATH_MAX] = "/sys/kernel/notes";
	u8 notes[4096];
	size_t size;
	FILE *file;

	if (module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	file = fopen(path, "re");
	if (!file)
		return 0;
	size = fread(notes, 1, sizeof(notes), file);
	fclose(file);
	return image_notes_build_id(notes, size, 4, id);
}
