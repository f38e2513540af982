/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that a recording names: their bytes, symbols and build ids.
 * Running out of memory ends the program with a message.
 */
#ifndef PMU_USER_SYMBOLS_IMAGE_H
#define PMU_USER_SYMBOLS_IMAGE_H

#include "user/lib/perfdata/info.h"

#define IMAGE_BUILD_ID_MAX	20

/* Why there are no bytes for an address. */
enum image_status {
	IMAGE_OK,
	IMAGE_UNMAPPED,		/* no record maps the address */
	IMAGE_KERNEL,		/* the kernel patches its text, so no file holds it */
	IMAGE_ANONYMOUS,	/* no file backs it: JIT code, heap, stack */
	IMAGE_MISSING,
	IMAGE_UNREADABLE,	/* no permission, empty, or not a regular file */
	IMAGE_MISMATCH,		/* the file has another build id than was recorded */
	IMAGE_FOREIGN_VDSO,	/* the vdso of another kernel than the running one */
	IMAGE_PAST_END,		/* the mapping is longer than the file */
	IMAGE_NR_STATUSES
};

/* A file as one recording saw it. It lives as long as its cache. */
struct image;
struct image_cache;

struct image_segment {
	u64 addr;		/* as it was linked */
	u64 offset, size;	/* in the file */
};

struct image_symbol {
	const char *name;	/* from the file: escape it before printing */
	u64 offset;		/* from the symbol's start */
};

/**
 * image_cache_new() - Make an empty cache.
 * @symfs: Directory that stands for the recording machine's root, or NULL.
 *
 * A file is sought under its recorded name, then by its base name in @symfs,
 * then by its build id in perf's cache, ~/.debug.
 *
 * Return: The cache.
 */
struct image_cache *image_cache_new(const char *symfs);

/**
 * image_cache_free() - Close every image.
 * @cache: The cache, or NULL.
 */
void image_cache_free(struct image_cache *cache);

/**
 * image_cache_follow() - Note the kernel and the build ids that a recording names.
 * @cache: The cache.
 * @info: Of its one recording. A pipe can add to it, so call again before each sample.
 *
 * A vdso with no recorded build id is taken to be this process's own only on
 * the same release. Until this is called, the recording is taken to be local.
 */
void image_cache_follow(struct image_cache *cache, const struct perf_file_info *info);

/**
 * image_get() - Find or add an image. The file is opened on first use.
 * @cache: The cache.
 * @name: The recorded name: a path, "[vdso]", "//anon" and so on.
 * @id: The build id that the mapping carries.
 * @size: Of @id; 0 if it carries none.
 *
 * Return: The image, whether or not the file exists.
 */
struct image *image_get(struct image_cache *cache, const char *name, const u8 *id, size_t size);

/**
 * image_name() - The recorded name.
 * @image: The image.
 *
 * Return: Text from the recording: escape it before printing.
 */
const char *image_name(const struct image *image);

/**
 * image_status() - Open the file if need be. Never waits on a FIFO or a device.
 * @image: The image.
 *
 * Return: IMAGE_OK, or why it has no bytes.
 */
enum image_status image_status(struct image *image);

/**
 * image_path() - Where the file was found.
 * @image: The image.
 *
 * Return: The path; NULL if there is no file, as for the running kernel's vdso.
 */
const char *image_path(struct image *image);

/**
 * image_bytes() - The file's bytes from an offset to its end.
 * @image: The image; an ELF file of any machine, or raw code.
 * @offset: In the file.
 * @size: Receives how many bytes may be read.
 *
 * Return: The bytes, valid as long as the cache; NULL if there are none.
 */
const u8 *image_bytes(struct image *image, u64 offset, size_t *size);

/**
 * image_machine() - What the code runs on.
 * @image: The image.
 *
 * Return: An EM_* value; EM_NONE for raw code and for an absent file.
 */
unsigned int image_machine(struct image *image);

/**
 * image_build_id() - The build id in the file.
 * @image: The image.
 * @id: Receives it, cut to IMAGE_BUILD_ID_MAX bytes as perf cuts it.
 *
 * Return: Its size; 0 if there is none.
 */
size_t image_build_id(struct image *image, u8 id[IMAGE_BUILD_ID_MAX]);

/**
 * image_notes_build_id() - Find the build id among ELF notes.
 * @notes: The notes, as in a PT_NOTE segment or /sys/kernel/notes.
 * @size: Of @notes.
 * @align: 4 or 8.
 * @id: Receives it, cut as by image_build_id().
 *
 * Return: Its size; 0 if there is none.
 */
size_t image_notes_build_id(const void *notes, size_t size, size_t align,
			    u8 id[IMAGE_BUILD_ID_MAX]);

/* The recording's build id for it, padded with zeros to IMAGE_BUILD_ID_MAX; or NULL. */
const u8 *image_recorded_id(const struct image *image);

/**
 * image_verified() - Whether a build id proves this to be the recorded file.
 * @image: The image.
 *
 * Return: False if the recording has no build id for it, or it is absent.
 */
bool image_verified(struct image *image);

/**
 * image_symbol() - The symbol that covers a file offset.
 * @image: The image.
 * @offset: In the file.
 * @symbol: Receives it.
 *
 * A stripped file's symbols are sought by its build id in /usr/lib/debug.
 *
 * Return: False if there is none.
 */
bool image_symbol(struct image *image, u64 offset, struct image_symbol *symbol);

/* The start of the function around a linked address; 0 if no symbol tells. */
u64 image_function_at(struct image *image, u64 addr);

/* Whether a linked address is in the stubs through which other files are called. */
bool image_in_plt(struct image *image, u64 addr);

/* The segments that are loaded as code, in an array to be freed. */
struct image_segment *image_code_segments(struct image *image, size_t *count);

/* Whether it can be loaded anywhere, and names no dynamic loader. */
bool image_is_library(struct image *image);

/**
 * image_status_name() - The stable name of a status, for JSON.
 * @status: The status.
 *
 * Return: A lower-case identifier.
 */
const char *image_status_name(enum image_status status);

/**
 * image_status_text() - A status in words.
 * @status: The status.
 *
 * Return: A phrase such as "the file is missing".
 */
const char *image_status_text(enum image_status status);

#endif /* PMU_USER_SYMBOLS_IMAGE_H */
