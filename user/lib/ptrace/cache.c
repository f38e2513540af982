// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/cache.h"

#include <sys/uio.h>

#include "kmod/lib/engine.h"
#include "kmod/lib/mix.h"
#include "user/lib/util/must.h"

#define NR_SLOTS	4096
#define MAX_BORROWED	64

struct slot {
	u64 addr;
	u64 inode;	/* 0: empty */
	bool borrowed;
};

struct traced_cache {
	struct slot slots[NR_SLOTS];
	size_t borrowed[MAX_BORROWED];
	size_t nr_borrowed;
	u8 pages[NR_SLOTS][ENGINE_PAGE_SIZE];
	u8 fresh[MAX_BORROWED][ENGINE_PAGE_SIZE];
};

struct traced_cache *traced_cache_new(void)
{
	return must(calloc(1, sizeof(struct traced_cache)));
}

static size_t index_of(u64 addr, u64 inode)
{
	return (addr / ENGINE_PAGE_SIZE + mix64(inode)) % NR_SLOTS;
}

const u8 *traced_cache_find(struct traced_cache *cache, u64 addr, u64 inode)
{
	size_t index = index_of(addr, inode);
	struct slot *slot = &cache->slots[index];

	if (slot->addr != addr || slot->inode != inode || cache->nr_borrowed == MAX_BORROWED)
		return NULL;
	if (!slot->borrowed)
		cache->borrowed[cache->nr_borrowed++] = index;
	slot->borrowed = true;
	return cache->pages[index];
}

void traced_cache_add(struct traced_cache *cache, u64 addr, u64 inode, const u8 *bytes)
{
	size_t index = index_of(addr, inode);

	if (cache->slots[index].borrowed)
		return;
	cache->slots[index] = (struct slot){ .addr = addr, .inode = inode };
	memcpy(cache->pages[index], bytes, ENGINE_PAGE_SIZE);
}

bool traced_cache_confirm(struct traced_cache *cache, pid_t tid)
{
	struct iovec local = { cache->fresh, sizeof(cache->fresh) }, remote[MAX_BORROWED];
	size_t count = cache->nr_borrowed;
	bool same;

	if (!count)
		return true;
	for (size_t i = 0; i < count; i++) {
		remote[i].iov_base = (void *)(uintptr_t)cache->slots[cache->borrowed[i]].addr;
		remote[i].iov_len = ENGINE_PAGE_SIZE;
	}
	same = process_vm_readv(tid, &local, 1, remote, count, 0) ==
	       (ssize_t)(count * ENGINE_PAGE_SIZE);
	for (size_t i = 0; i < count && same; i++)
		same = !memcmp(cache->fresh[i], cache->pages[cache->borrowed[i]], ENGINE_PAGE_SIZE);

	for (size_t i = 0; i < count; i++) {
		struct slot *slot = &cache->slots[cache->borrowed[i]];

		slot->borrowed = false;
		if (!same)
			slot->inode = 0;
	}
	cache->nr_borrowed = 0;
	return same;
}
