// SPDX-License-Identifier: GPL-2.0
/* Finds the files that a recording names, and reads them through libelf. */
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "user/lib/perfdata/format.h"
#include "user/lib/symbols/image.h"
#include "user/lib/util/array.h"
#include "user/lib/util/cursor.h"
#include "user/lib/util/text.h"

/* Padded with zeros, as older recordings give no size. All zeros: none. */
struct build_id {
	u8 bytes[IMAGE_BUILD_ID_MAX];
};

struct symbol {
	u64 start;
	u64 size;
	const char *name;
	unsigned int rank;	/* of several at one address, the highest is shown */
};

struct image {
	struct image_cache *cache;
	char *name;
	struct build_id key;		/* from the mapping */
	struct build_id expected;	/* from there, or from the build-id table */
	bool opened;
	enum image_status status;
	char *path;			/* where the file was found */
	Elf *elf;
	void *vdso_copy;
	const u8 *bytes;
	size_t size;
	unsigned int machine;
	struct build_id id;
	size_t id_size;
	bool symbols_read;
	struct image *debug;		/* holds the symbols of a stripped file */
	struct symbol *symbols;
	size_t nr_symbols;
};

struct image_cache {
	char *symfs;
	bool following;
	bool same_kernel;
	size_t nr_expected;	/* entries of the build-id table that have been noted */
	void *images;		/* a tsearch() tree */
};

static const struct {
	const char *name;
	const char *text;
} statuses[IMAGE_NR_STATUSES] = {
	[IMAGE_OK]		= { "ok", "the file is present" },
	[IMAGE_UNMAPPED]	= { "unmapped", "no record maps the address" },
	[IMAGE_KERNEL]		= { "kernel", "kernel code" },
	[IMAGE_ANONYMOUS]	= { "anonymous", "JIT or other code with no file" },
	[IMAGE_MISSING]		= { "missing", "the file is missing" },
	[IMAGE_UNREADABLE]	= { "unreadable", "not a readable regular file" },
	[IMAGE_MISMATCH]	= { "build_id_mismatch", "the file has another build id" },
	[IMAGE_FOREIGN_VDSO]	= { "foreign_vdso", "the vdso of another kernel" },
	[IMAGE_PAST_END]	= { "past_end", "the address is past the end of the file" },
};

const char *image_status_name(enum image_status status)
{
	return statuses[status].name;
}

const char *image_status_text(enum image_status status)
{
	return statuses[status].text;
}

static struct build_id make_id(const u8 *bytes, size_t size)
{
	struct build_id id = {};

	if (size)
		memcpy(id.bytes, bytes, MIN(size, sizeof(id.bytes)));
	return id;
}

static bool has_id(const struct build_id *id)
{
	static const struct build_id none;

	return memcmp(id, &none, sizeof(none)) != 0;
}

static void close_file(struct image *image)
{
	elf_end(image->elf);
	free(image->vdso_copy);
	free(image->path);
	image->path = NULL;
	image->elf = NULL;
	image->vdso_copy = NULL;
	image->bytes = NULL;
	image->size = 0;
	image->machine = EM_NONE;
	image->id = make_id(NULL, 0);
	image->id_size = 0;
}

size_t image_notes_build_id(const void *notes, size_t size, size_t align,
			    u8 id[IMAGE_BUILD_ID_MAX])
{
	struct cursor in = { .at = notes, .left = size };

	while (in.left) {
		Elf64_Nhdr note = {};
		const void *name, *desc;

		cursor_copy(&in, &note, sizeof(note));
		name = cursor_array(&in, note.n_namesz, 1);
		cursor_array(&in, -(sizeof(note) + note.n_namesz) % align, 1);
		desc = cursor_array(&in, note.n_descsz, 1);
		if (name && desc && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, note.n_namesz)) {
			size = MIN(note.n_descsz, IMAGE_BUILD_ID_MAX);
			memcpy(id, desc, size);
			return size;
		}
		cursor_array(&in, -(size_t)note.n_descsz % align, 1);
	}
	return 0;
}

static bool find_build_id(struct image *image, const Elf_Data *notes)
{
	if (notes && notes->d_buf)
		image->id_size = image_notes_build_id(notes->d_buf, notes->d_size,
						      notes->d_type == ELF_T_NHDR8 ? 8 : 4,
						      image->id.bytes);
	return image->id_size;
}

static void read_build_id(struct image *image)
{
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;

	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		Elf_Type type = segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;

		if (segment.p_type == PT_NOTE &&
		    find_build_id(image, elf_getdata_rawchunk(image->elf, (s64)segment.p_offset,
							      segment.p_filesz, type)))
			return;
	}
	/* Go's linker leaves the note out of the segments. */
	while ((section = elf_nextscn(image->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
		    find_build_id(image, elf_getdata(section, NULL)))
			return;
}

/* Keeps image->elf if it is the recorded file. */
static enum image_status adopt_file(struct image *image)
{
	GElf_Ehdr header;

	image->bytes = (const u8 *)elf_rawfile(image->elf, &image->size);
	if (!image->bytes) {
		close_file(image);
		return IMAGE_UNREADABLE;
	}
	if (gelf_getehdr(image->elf, &header)) {
		image->machine = header.e_machine;
		read_build_id(image);
	}
	if (has_id(&image->expected) &&
	    memcmp(&image->expected, &image->id, sizeof(image->id)) != 0) {
		close_file(image);
		return IMAGE_MISMATCH;
	}
	return IMAGE_OK;
}

static enum image_status open_path(struct image *image, const char *dir, const char *name)
{
	char path[PATH_MAX];
	struct stat info;
	int fd;

	if (snprintf(path, sizeof(path), "%s/%s", dir, name) >= (int)sizeof(path))
		return IMAGE_MISSING;
	/* Merely opening a device can act on it, so look first. */
	if (stat(path, &info))
		return errno == EACCES ? IMAGE_UNREADABLE : IMAGE_MISSING;
	if (!S_ISREG(info.st_mode) || !info.st_size)
		return IMAGE_UNREADABLE;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return IMAGE_UNREADABLE;
	image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	/* A system-wide recording can name more files than may be open at once. */
	elf_cntl(image->elf, ELF_C_FDREAD);
	close(fd);
	image->path = must(strdup(path));
	return adopt_file(image);
}

static enum image_status open_from_perf_cache(struct image *image, const char *leaf)
{
	const char *home = getenv("HOME");
	char hex[2 * IMAGE_BUILD_ID_MAX + 1];
	char name[sizeof(hex) + 32];

	if (!home || !has_id(&image->expected))
		return IMAGE_MISSING;
	text_hex(hex, image->expected.bytes, IMAGE_BUILD_ID_MAX);
	snprintf(name, sizeof(name), ".debug/.build-id/%.2s/%s/%s", hex, hex + 2, leaf);
	return open_path(image, home, name);
}

static enum image_status open_own_vdso(struct image *image)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size;

	if (!vdso || (!has_id(&image->expected) && !image->cache->same_kernel))
		return IMAGE_FOREIGN_VDSO;
	/* The section headers come last. */
	size = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize;
	image->vdso_copy = memcpy(must(malloc(size)), vdso, size);
	image->elf = elf_memory(image->vdso_copy, size);
	return adopt_file(image) ? IMAGE_FOREIGN_VDSO : IMAGE_OK;
}

static enum image_status open_vdso(struct image *image)
{
	const char *symfs = image->cache->symfs;

	if (symfs && !open_path(image, symfs, image->name))
		return IMAGE_OK;
	if (!open_from_perf_cache(image, "vdso"))
		return IMAGE_OK;
	return strcmp(image->name, "[vdso]") ? IMAGE_FOREIGN_VDSO : open_own_vdso(image);
}

static bool is_anonymous(const char *name)
{
	static const char *const prefixes[] = {
		"[", "//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "anon_inode:",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return !*name;
}

static enum image_status open_image(struct image *image)
{
	const char *symfs = image->cache->symfs;
	enum image_status status;

	if (starts_with(image->name, "[vdso"))
		return open_vdso(image);
	if (is_anonymous(image->name))
		return IMAGE_ANONYMOUS;
	status = open_path(image, symfs ?: *image->name == '/' ? "" : ".", image->name);
	if (status == IMAGE_MISSING && symfs)
		status = open_path(image, symfs, basename(image->name));
	if (status && !open_from_perf_cache(image, "elf"))
		return IMAGE_OK;
	return status;
}

enum image_status image_status(struct image *image)
{
	if (!image->opened) {
		image->status = open_image(image);
		image->opened = true;
	}
	return image->status;
}

const char *image_name(const struct image *image)
{
	return image->name;
}

const char *image_path(struct image *image)
{
	return image_status(image) ? NULL : image->path;
}

const u8 *image_bytes(struct image *image, u64 offset, size_t *size)
{
	*size = 0;
	if (image_status(image) || offset >= image->size)
		return NULL;
	*size = image->size - offset;
	return image->bytes + offset;
}

unsigned int image_machine(struct image *image)
{
	return image_status(image) ? EM_NONE : image->machine;
}

size_t image_build_id(struct image *image, u8 id[IMAGE_BUILD_ID_MAX])
{
	image_status(image);
	memcpy(id, image->id.bytes, IMAGE_BUILD_ID_MAX);
	return image->id_size;
}

const u8 *image_recorded_id(const struct image *image)
{
	return has_id(&image->expected) ? image->expected.bytes : NULL;
}

bool image_verified(struct image *image)
{
	return !image_status(image) && has_id(&image->expected) &&
	       !memcmp(&image->expected, &image->id, sizeof(image->id));
}

static Elf_Scn *find_section(Elf *elf, unsigned int type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->rank != b->rank ? (int)a->rank - (int)b->rank : strcmp(b->name, a->name);
}

static void add_symbol(struct image *image, const GElf_Sym *entry, const char *name)
{
	unsigned int type = GELF_ST_TYPE(entry->st_info);
	bool thumb = image->machine == EM_ARM && type == STT_FUNC;

	/* Arm marks its stretches of code and data with names such as $x. */
	if (!name || !*name || *name == '$')
		return;
	if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
		return;
	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT && type != STT_NOTYPE)
		return;
	image->symbols[image->nr_symbols++] = (struct symbol) {
		.start = entry->st_value & ~(u64)thumb,
		.size = entry->st_size,
		.name = name,
		.rank = 4 * !!entry->st_size + 2 * (*name != '_') +
			(GELF_ST_BIND(entry->st_info) == STB_GLOBAL),
	};
}

/* The file itself, unless it is stripped and a debug package has its symbols. */
static Elf *symbol_file(struct image *image)
{
	char name[2 * IMAGE_BUILD_ID_MAX + 40], *end = stpcpy(name, "usr/lib/debug/.build-id/");
	GElf_Shdr header;

	if (!image->id_size || find_section(image->elf, SHT_SYMTAB, &header))
		return image->elf;
	for (size_t i = 0; i < image->id_size; i++)
		end += sprintf(end, i == 1 ? "/%02x" : "%02x", image->id.bytes[i]);
	stpcpy(end, ".debug");
	image->debug = must(calloc(1, sizeof(*image)));
	image->debug->expected = image->id;
	if (open_path(image->debug, image->cache->symfs ?: "", name) ||
	    !find_section(image->debug->elf, SHT_SYMTAB, &header))
		return image->elf;
	return image->debug->elf;
}

static void read_symbols(struct image *image)
{
	Elf *elf = symbol_file(image);
	GElf_Shdr header = {};
	Elf_Scn *table = find_section(elf, SHT_SYMTAB, &header) ?:
			 find_section(elf, SHT_DYNSYM, &header);
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Sym entry;

	image->symbols_read = true;
	if (!data)
		return;
	image->symbols = must(calloc(data->d_size / sizeof(Elf32_Sym) + 1, sizeof(struct symbol)));
	for (int i = 0; gelf_getsym(data, i, &entry); i++)
		add_symbol(image, &entry, elf_strptr(elf, header.sh_link, entry.st_name));
	qsort(image->symbols, image->nr_symbols, sizeof(struct symbol), compare_symbols);
}

static bool find_segment(const struct image *image, u64 offset, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(image->elf, i, segment); i++)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return true;
	return false;
}

struct image_segment *image_code_segments(struct image *image, size_t *count)
{
	struct image_segment *list = NULL;
	GElf_Phdr header;

	*count = 0;
	for (int i = 0; image_machine(image) && gelf_getphdr(image->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD || !(header.p_flags & PF_X) || !header.p_filesz)
			continue;
		list = array_grow(list, *count, sizeof(*list));
		list[(*count)++] = (struct image_segment){
			.addr = header.p_vaddr, .offset = header.p_offset, .size = header.p_filesz,
		};
	}
	return list;
}

bool image_in_plt(struct image *image, u64 addr)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (!image_machine(image) || elf_getshdrstrndx(image->elf, &names))
		return false;
	while ((section = elf_nextscn(image->elf, section)) && gelf_getshdr(section, &header))
		if ((header.sh_flags & SHF_EXECINSTR) && addr - header.sh_addr < header.sh_size)
			return starts_with(elf_strptr(image->elf, names, header.sh_name) ?: "",
					   ".plt");
	return false;
}

bool image_is_library(struct image *image)
{
	GElf_Phdr segment;
	GElf_Ehdr header;

	if (!image_machine(image) || !gelf_getehdr(image->elf, &header) || header.e_type != ET_DYN)
		return false;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return false;
	return true;
}

/* How many symbols start at or below a linked address. */
static size_t symbols_up_to(struct image *image, u64 addr)
{
	size_t low = 0, high;

	if (!image->symbols_read)
		read_symbols(image);
	for (high = image->nr_symbols; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (image->symbols[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

u64 image_function_at(struct image *image, u64 addr)
{
	size_t count = image_machine(image) ? symbols_up_to(image, addr) : 0, sized = count;

	if (!count)
		return 0;
	/* Labels inside a function do not end it. */
	while (sized && !image->symbols[sized - 1].size)
		sized--;
	if (sized && addr - image->symbols[sized - 1].start < image->symbols[sized - 1].size)
		return image->symbols[sized - 1].start;
	return sized < count ? image->symbols[count - 1].start : 0;
}

bool image_symbol(struct image *image, u64 offset, struct image_symbol *symbol)
{
	GElf_Phdr segment;
	size_t low;
	u64 addr;

	if (image_machine(image) == EM_NONE || !find_segment(image, offset, &segment))
		return false;
	addr = offset - segment.p_offset + segment.p_vaddr;
	low = symbols_up_to(image, addr);
	if (!low)
		return false;
	symbol->name = image->symbols[low - 1].name;
	symbol->offset = addr - image->symbols[low - 1].start;
	/* A label has no size: it reaches to the next symbol of its segment. */
	if (!image->symbols[low - 1].size)
		return image->symbols[low - 1].start >= segment.p_vaddr;
	return symbol->offset < image->symbols[low - 1].size;
}

static int compare_images(const void *left, const void *right)
{
	const struct image *a = left, *b = right;

	return strcmp(a->name, b->name) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

struct image *image_get(struct image_cache *cache, const char *name, const u8 *id, size_t size)
{
	struct image key = { .cache = cache, .name = (char *)name, .key = make_id(id, size) };
	struct image **found = tfind(&key, &cache->images, compare_images);
	struct image *image;

	if (found)
		return *found;
	image = must(malloc(sizeof(*image)));
	*image = key;
	image->name = must(strdup(name));
	image->expected = image->key;
	must(tsearch(image, &cache->images, compare_images));
	return image;
}

void image_cache_follow(struct image_cache *cache, const struct perf_file_info *info)
{
	struct utsname here;

	if (!cache->following)
		cache->same_kernel = info->os_release && !uname(&here) &&
				     !strcmp(info->os_release, here.release);
	cache->following = true;
	while (cache->nr_expected < info->nr_build_ids) {
		const struct perf_file_build_id *entry = &info->build_ids[cache->nr_expected++];
		const char *name = entry->filename;

		/* Where perf has found the kernel's file, it lists that. */
		if (entry->cpumode == PERF_RECORD_MISC_KERNEL &&
		    starts_with(basename(name), "vmlinux"))
			name = PERF_KERNEL_NAME;
		image_get(cache, name, NULL, 0)->expected = make_id(entry->id, entry->size);
	}
}

struct image_cache *image_cache_new(const char *symfs)
{
	struct image_cache *cache = must(calloc(1, sizeof(*cache)));

	elf_version(EV_CURRENT);
	cache->symfs = symfs && *symfs ? must(strdup(symfs)) : NULL;
	cache->same_kernel = true;
	return cache;
}

static void free_image(void *node)
{
	struct image *image = node;

	close_file(image);
	if (image->debug)
		close_file(image->debug);
	free(image->debug);
	free(image->symbols);
	free(image->name);
	free(image);
}

void image_cache_free(struct image_cache *cache)
{
	if (!cache)
		return;
	tdestroy(cache->images, free_image);
	free(cache->symfs);
	free(cache);
}
