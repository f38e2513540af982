// SPDX-License-Identifier: GPL-2.0
#include <link.h>
#include <sys/mman.h>

#include "user/lib/inprocess/arch.h"
#include "user/lib/inprocess/preload/libc.h"

#define VERSION_HIDDEN	0x8000
#define RESERVE_SIZE	(8UL << 20)
#define LARGEST_PAGE	(64UL << 10)

struct gnu_hash {
	u32 nr_buckets, first_symbol, nr_bloom_words, bloom_shift;
	u64 bloom[];
};

static u8 *reserve;
static size_t reserve_used;

static const void *table_of(const struct link_map *object, s64 tag)
{
	for (size_t i = 0; object->l_ld && object->l_ld[i].d_tag; i++) {
		Elf64_Addr addr = object->l_ld[i].d_un.d_ptr;

		/* The loader relocates these only where it can write them. */
		if (object->l_ld[i].d_tag == tag)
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

static void *map(void *place, size_t size, int prot)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0);
	long addr = sys(SYS_mmap, place, size, prot, flags, -1, 0);

	return addr < 0 ? NULL : (void *)addr;
}

void pages_reserve(void)
{
	reserve = map(NULL, RESERVE_SIZE, PROT_NONE);
}

void *pages_new(size_t size)
{
	size_t taken = roundup(size, LARGEST_PAGE);
	size_t end = __atomic_add_fetch(&reserve_used, taken, __ATOMIC_RELAXED);

	return map(reserve && end <= RESERVE_SIZE ? reserve + end - taken : NULL, size,
		   PROT_READ | PROT_WRITE);
}

void *pages_anywhere(size_t size)
{
	return map(NULL, size, PROT_READ | PROT_WRITE);
}
