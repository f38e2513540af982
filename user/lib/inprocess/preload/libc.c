// SPDX-License-Identifier: GPL-2.0
#include <link.h>
#include <sys/mman.h>

#include "user/lib/inprocess/arch.h"
#include "user/lib/inprocess/preload/libc.h"

#define VERSION_HIDDEN	0x8000

struct gnu_hash {
	u32 nr_buckets, first_symbol, nr_bloom_words, bloom_shift;
	Elf64_Addr bloom[];
};

static const void *table_of(const struct link_map *object, Elf64_Sxword tag)
{
	for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag; entry++) {
		Elf64_Addr addr = entry->d_un.d_ptr;

		/* The loader relocates these only where it can write them. */
		if (entry->d_tag == tag)
			return (const void *)(addr < object->l_addr ? addr + object->l_addr : addr);
	}
	return NULL;
}

static void *find_in(const struct link_map *object, const char *name, u32 hash)
{
	const struct gnu_hash *table = table_of(object, DT_GNU_HASH);
	const Elf64_Half *versions = table_of(object, DT_VERSYM);
	const Elf64_Sym *symbols = table_of(object, DT_SYMTAB);
	const char *names = table_of(object, DT_STRTAB);
	const u32 *buckets, *chain;

	if (!table || !table->nr_buckets)
		return NULL;
	buckets = (const u32 *)(table->bloom + table->nr_bloom_words);
	chain = buckets + table->nr_buckets;
	for (u32 i = buckets[hash % table->nr_buckets]; i; i++) {
		u32 link = chain[i - table->first_symbol];

		if ((link | 1) == (hash | 1) && symbols[i].st_shndx != SHN_UNDEF &&
		    ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
		    !(versions && versions[i] & VERSION_HIDDEN) &&
		    !strncmp(names + symbols[i].st_name, name, SIZE_MAX / 2))
			return (void *)(object->l_addr + symbols[i].st_value);
		if (link & 1)
			break;
	}
	return NULL;
}

void *libc_find(const char *name)
{
	const struct link_map *object = _r_debug.r_map;
	void *found = NULL;
	u32 hash = 5381;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (u8)*at;
	while (object && object->l_ld != _DYNAMIC)
		object = object->l_next;
	while (object && !found) {
		object = object->l_next;
		found = object ? find_in(object, name, hash) : NULL;
	}
	return found;
}

long libc_result(long result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

void *pages_new(size_t size)
{
	long addr = sys(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return addr < 0 ? NULL : (void *)addr;
}
