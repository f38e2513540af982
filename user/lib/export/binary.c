// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "user/lib/export/binary.h"
#include "user/lib/perfdata/format.h"
#include "user/lib/util/must.h"

int binary_open(struct binary *binary, const char *path, struct failure *why)
{
	char *real = realpath(path, NULL);

	if (!real)
		return fail(why, "%s: %m", path);
	binary->name = path;
	binary->cache = image_cache_new(NULL);
	binary->image = image_get(binary->cache, real, NULL, 0);
	free(real);
	if (image_status(binary->image))
		return fail(why, "%s: %s", path, image_status_text(image_status(binary->image)));
	if (image_machine(binary->image) == EM_NONE)
		return fail(why, "%s is not an ELF file", path);
	binary->id_size = image_build_id(binary->image, binary->id);
	binary->segments = image_code_segments(binary->image, &binary->nr_segments);
	if (!binary->nr_segments)
		return fail(why, "%s has no code to load: name the file that ran", path);
	binary->is_kernel = binary->segments[0].addr >= FIRST_KERNEL_ADDRESS;
	if (binary->is_kernel && image_machine(binary->image) != EM_X86_64)
		return fail(why, "%s is a kernel, and only that of x86-64 can be profiled", path);
	/* The others hold the code that it frees once it has booted. */
	if (binary->is_kernel)
		binary->nr_segments = 1;
	return 0;
}

void binary_close(struct binary *binary)
{
	free(binary->segments);
	image_cache_free(binary->cache);
}

static bool has_name(const char *recorded, const char *path)
{
	const char *name = basename(path);
	size_t length = strlen(name);

	recorded = basename(recorded);
	return !strncmp(recorded, name, length) &&
	       (!recorded[length] || !strcmp(recorded + length, " (deleted)"));
}

static bool is_namesake(const struct binary *binary, const char *recorded)
{
	if (binary->is_kernel)
		return !strcmp(recorded, PERF_KERNEL_NAME);
	return has_name(recorded, image_name(binary->image)) || has_name(recorded, binary->name);
}

enum binary_match binary_match(const struct binary *binary, const struct image *recorded)
{
	const u8 *id = image_recorded_id(recorded);

	if (id && !memcmp(id, binary->id, sizeof(binary->id)))
		return BINARY_SAME_BUILD;
	if (!is_namesake(binary, image_name(recorded)))
		return BINARY_UNRELATED;
	return id ? BINARY_OTHER_BUILD : BINARY_SAME_NAME;
}

u64 binary_address(const struct binary *binary, const struct mapping *mapping, u64 addr)
{
	u64 offset = addr - mapping->start + mapping->offset;

	/* The kernel's mapping gives, for an offset, the address of the start of its code. */
	if (binary->is_kernel)
		offset = addr - mapping->offset + binary->segments[0].offset;
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const struct image_segment *segment = &binary->segments[i];

		if (offset - segment->offset < segment->size)
			return offset - segment->offset + segment->addr;
	}
	return 0;
}
