// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <gelf.h>
#include <search.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "user/lib/perfdata/format.h"
#include "user/lib/symbols/kernel_layout.h"
#include "user/lib/symbols/kernel_text.h"
#include "user/lib/util/array.h"
#include "user/lib/util/failure.h"

#define PIECE_SIZE	4096
/* Each piece runs on into the next, so that no instruction is cut. */
#define PIECE_OVERLAP	32
#define KEEP_A_COPY	"; perf record --kcore keeps a copy of it"

struct piece {
	u64 start;
	size_t size;
	u8 bytes[PIECE_SIZE + PIECE_OVERLAP];
};

struct kernel_text {
	const char *recording;
	const struct perf_file_info *info;
	struct maps *maps;
	bool tried;
	int fd;				/* of kcore, or -1 */
	struct image_segment *segments;
	size_t nr_segments;
	struct kernel_module *modules;
	size_t nr_modules;
	void *pieces;			/* a tsearch() tree */
	struct failure problem;
};

static bool is_image(const struct mapping *mapping)
{
	return mapping && !strcmp(image_name(mapping->image), PERF_KERNEL_NAME);
}

/* Without KASLR, only the time tells one boot from the next. */
static bool predates_boot(const char *path)
{
	struct sysinfo system;
	struct stat file;

	return strcmp(path, "-") != 0 && !stat(path, &file) && !sysinfo(&system) &&
	       file.st_mtime < time(NULL) - system.uptime;
}

static int check_same_boot(struct kernel_text *text, struct failure *why)
{
	const char *release = text->info->os_release;
	u8 id[IMAGE_BUILD_ID_MAX] = {};
	const struct mapping *mapping;
	const u8 *recorded_id;
	struct utsname here;
	u64 start;

	if (!release || uname(&here) || strcmp(release, here.release) != 0)
		return fail(why, "it was recorded on another kernel" KEEP_A_COPY);
	start = kernel_symbol("_text");
	if (!start)
		return fail(why, "reading it needs root, and kernel.kptr_restrict below 2");
	mapping = maps_find(text->maps, MAPS_KERNEL_PID, start);
	if (!is_image(mapping) || mapping->offset != start || predates_boot(text->recording))
		return fail(why, "it was recorded in another boot" KEEP_A_COPY);
	recorded_id = image_recorded_id(mapping->image);
	if (recorded_id && kernel_build_id(NULL, id) && memcmp(recorded_id, id, sizeof(id)) != 0)
		return fail(why, "it was recorded on another build of this kernel" KEEP_A_COPY);
	return 0;
}

static void read_segments(struct kernel_text *text)
{
	Elf *elf = elf_begin(text->fd, ELF_C_READ, NULL);
	GElf_Phdr header;

	for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		text->segments = array_grow(text->segments, text->nr_segments,
					    sizeof(*text->segments));
		text->segments[text->nr_segments++] = (struct image_segment){
			.addr = header.p_vaddr, .offset = header.p_offset, .size = header.p_filesz,
		};
	}
	elf_end(elf);
}

/* @folder is /proc, or perf's copy of it. */
static int open_folder(struct kernel_text *text, const char *folder, struct failure *why)
{
	char path[PATH_MAX + 32];
	struct stat file;

	snprintf(path, sizeof(path), "%s/kcore", folder);
	if (!stat(path, &file) && !S_ISREG(file.st_mode))
		return fail(why, "%s is not a regular file", path);
	text->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (text->fd < 0 && !strcmp(folder, "/proc"))
		return fail(why, "cannot open %s, which needs root and no lockdown: %m", path);
	if (text->fd < 0)
		return fail(why, "cannot open %s: %m", path);
	read_segments(text);
	if (!text->nr_segments)
		return fail(why, "%s is damaged, or no ELF core file", path);
	snprintf(path, sizeof(path), "%s/modules", folder);
	if (!stat(path, &file) && S_ISREG(file.st_mode))
		text->modules = kernel_modules(path, &text->nr_modules);
	return 0;
}

static int open_text(struct kernel_text *text, struct failure *why)
{
	size_t length = strlen(text->recording);
	char copy[PATH_MAX];

	snprintf(copy, sizeof(copy), "%s/kcore_dir", text->recording);
	if (access(copy, F_OK) && !strcmp(basename(text->recording), "data"))
		snprintf(copy, sizeof(copy), "%.*skcore_dir", (int)(length - strlen("data")),
			 text->recording);
	if (!access(copy, F_OK))
		return open_folder(text, copy, why);
	return check_same_boot(text, why) ?: open_folder(text, "/proc", why);
}

/* A recording calls a module [NAME], or by its file, which may have - for _. */
static bool names_module(const char *recorded, const char *module)
{
	recorded = *recorded == '[' ? recorded + 1 : basename(recorded);
	while (*module && (*recorded == *module || (*recorded == '-' && *module == '_'))) {
		recorded++;
		module++;
	}
	return !*module && (*recorded == ']' || *recorded == '.');
}

/* Where a mapping ends, as the kernel itself has it; 0 if it is not there. */
static u64 end_of(const struct kernel_text *text, const struct mapping *mapping)
{
	if (is_image(mapping))
		return mapping->end;
	for (size_t i = 0; i < text->nr_modules; i++) {
		if (text->modules[i].start == mapping->start &&
		    names_module(image_name(mapping->image), text->modules[i].name))
			return text->modules[i].end;
	}
	return 0;
}

static int compare_pieces(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

/* Only the segment in which the mapping begins is read: the others hold all of memory. */
static const struct piece *get_piece(struct kernel_text *text, const struct mapping *mapping,
				     u64 start)
{
	struct piece *piece, **known = tfind(&start, &text->pieces, compare_pieces);

	if (known)
		return *known;
	for (size_t i = 0; i < text->nr_segments; i++) {
		const struct image_segment *segment = &text->segments[i];
		u64 at = start - segment->addr;
		ssize_t size;

		if (mapping->start - segment->addr >= segment->size || at >= segment->size)
			continue;
		piece = must(malloc(sizeof(*piece)));
		size = pread(text->fd, piece->bytes, MIN(sizeof(piece->bytes), segment->size - at),
			     (off_t)(segment->offset + at));
		piece->start = start;
		piece->size = MAX(size, 0);
		must(tsearch(piece, &text->pieces, compare_pieces));
		return piece;
	}
	return NULL;
}

const u8 *kernel_text_bytes(struct kernel_text *text, u64 addr, size_t *size)
{
	const struct mapping *mapping = maps_find(text->maps, MAPS_KERNEL_PID, addr);
	size_t at = addr % PIECE_SIZE;
	const struct piece *piece;
	u64 end;

	if (!text->tried)
		open_text(text, &text->problem);
	text->tried = true;
	if (!text->nr_segments)
		return NULL;
	end = mapping ? end_of(text, mapping) : 0;
	piece = addr < end ? get_piece(text, mapping, addr - at) : NULL;
	if (piece && at < piece->size) {
		*size = piece->size - at;
		return piece->bytes + at;
	}
	if (*text->problem.text)
		return NULL;
	if (mapping && !end)
		failure_set(&text->problem, "the module %s is no longer loaded where it was",
			    image_name(mapping->image));
	else
		failure_set(&text->problem,
			    "%#llx is outside the kernel's image and modules, as are BPF programs",
			    addr);
	return NULL;
}

const char *kernel_text_problem(const struct kernel_text *text)
{
	return *text->problem.text ? text->problem.text : NULL;
}

struct kernel_text *kernel_text_new(const char *recording, const struct perf_file_info *info,
				    struct maps *maps)
{
	struct kernel_text *text = must(malloc(sizeof(*text)));

	*text = (struct kernel_text){ recording, info, maps, .fd = -1 };
	return text;
}

void kernel_text_free(struct kernel_text *text)
{
	if (text->fd >= 0)
		close(text->fd);
	tdestroy(text->pieces, free);
	free(text->segments);
	free(text->modules);
	free(text);
}
