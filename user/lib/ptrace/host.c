// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/host.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "user/lib/util/must.h"

static unsigned int rights_of(const struct perf_mmap *map)
{
	return (map->prot & (PROT_READ | PROT_WRITE) ? ENGINE_PAGE_READ : 0) |
	       (map->prot & PROT_WRITE ? ENGINE_PAGE_WRITE : 0) |
	       (map->prot & PROT_EXEC ? ENGINE_PAGE_EXEC : 0);
}

static struct traced_page file_page(const struct perf_mmap *map, u64 addr)
{
	return (struct traced_page){
		.device = makedev(map->major, map->minor),
		.inode = map->inode,
		.offset = map->pgoff + (addr - map->start),
	};
}

/* The bytes that this window has for the same memory, by any address. */
static const u8 *find_alias(const struct traced_host *host, const struct traced_page *page)
{
	for (const struct traced_page *old = host->pages; old < host->pages + host->nr_pages; old++)
		if (old->offset == page->offset && old->inode == page->inode &&
		    old->device == page->device)
			return old->bytes;
	return NULL;
}

static const u8 *keep(struct traced_host *host, struct traced_page page, const u8 *bytes)
{
	page.bytes = bytes;
	if (bytes)
		host->pages[host->nr_pages++] = page;
	return bytes;
}

static const u8 *copy_anonymous(struct traced_host *host, u64 addr)
{
	struct traced_page page = { .offset = addr };
	u8 *copy = host->copies[host->nr_pages];

	return find_alias(host, &page) ?:
	       keep(host, page, traced_space_read(host->space, addr, copy) ? copy : NULL);
}

/* Unlike /proc/PID/mem, process_vm_readv() never touches a device. */
static const u8 *copy_mapped(struct traced_host *host, struct traced_page page, u64 addr)
{
	struct iovec local = { host->copies[host->nr_pages], ENGINE_PAGE_SIZE };
	struct iovec remote = { (void *)(uintptr_t)addr, ENGINE_PAGE_SIZE };
	const u8 *alias = find_alias(host, &page);

	if (alias || process_vm_readv(host->tid, &local, 1, &remote, 1, 0) != ENGINE_PAGE_SIZE)
		return alias;
	return keep(host, page, local.iov_base);
}

/* Only root can tell the zero page from a page of zeros that a fork shares. */
static bool is_zero_page(struct traced_pte pte, const u8 *bytes)
{
	return !pte.file && !pte.exclusive && !bytes[0] &&
	       !memcmp(bytes, bytes + 1, ENGINE_PAGE_SIZE - 1);
}

static bool is_copy_on_write(const struct perf_mmap *map, struct traced_pte pte)
{
	return !(map->flags & MAP_SHARED) && (pte.file || !pte.exclusive);
}

/* Takes the right to write away where a store would change which memory the page is. */
static const u8 *fetch_page(struct traced_host *host, const struct perf_mmap *map, u64 addr,
			    unsigned int *rights)
{
	bool cacheable = host->cache && !(map->prot & PROT_WRITE) && !(map->flags & MAP_SHARED);
	/* The kernel keeps changing the vDSO's data, and some kernels let us read it. */
	bool maybe_vvar = !map->inode && map->prot == PROT_READ;
	struct traced_page page = file_page(map, addr);
	struct traced_pte pte;
	const u8 *bytes;

	if (!map->inode && !maybe_vvar && !host->module_rules)
		return copy_anonymous(host, addr);
	bytes = cacheable ? traced_cache_find(host->cache, addr, map->inode) : NULL;
	if (bytes)
		return find_alias(host, &page) ?: keep(host, page, bytes);

	/* Reading an absent page could wait for a disk, or for userfaultfd. */
	pte = traced_space_pte(host->space, addr);
	if (!pte.present || (maybe_vvar && pte.file))
		return NULL;
	if (!pte.file || !map->inode)
		page = (struct traced_page){ .offset = addr };
	bytes = copy_mapped(host, page, addr);
	if (!bytes || (host->module_rules && is_zero_page(pte, bytes)))
		return NULL;
	if (cacheable && pte.file)
		traced_cache_add(host->cache, addr, map->inode, bytes);
	if (is_copy_on_write(map, pte) && (pte.file || host->module_rules))
		*rights &= ~ENGINE_PAGE_WRITE;
	return bytes;
}

static enum pmu_ext_stop map_page(struct engine_host *base, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	struct traced_host *host = container_of(base, struct traced_host, host);
	struct perf_mmap map;

	if (host->nr_pages == ENGINE_MAX_PAGES)
		return PMU_EXT_STOP_PAGES_FULL;
	addr &= ~(ENGINE_PAGE_SIZE - 1);
	/* Not a fault for certain: a stack grows into what is not mapped. */
	if (traced_space_find(host->space, addr, &map))
		return PMU_EXT_STOP_PAGE_ABSENT;
	page->rights = rights_of(&map);
	if (!(page->rights & right))
		return PMU_EXT_STOP_FAULT;
	page->bytes = fetch_page(host, &map, addr, &page->rights);
	if (!page->bytes)
		return PMU_EXT_STOP_PAGE_ABSENT;
	return page->rights & right ? PMU_EXT_STOP_NONE : PMU_EXT_STOP_PAGE_READONLY;
}

static bool vector_state(struct engine_host *base, struct engine_vectors *state)
{
	struct traced_host *host = container_of(base, struct traced_host, host);

	return arch_vectors_read(host->tid, host->vectors, state);
}

static void *zeroed(size_t size)
{
	size = roundup(size, ENGINE_PAGE_SIZE);
	return memset(must(aligned_alloc(ENGINE_PAGE_SIZE, size)), 0, size);
}

struct traced_host *traced_host_new(void)
{
	struct traced_host *host = zeroed(sizeof(*host));

	host->host.map_page = map_page;
	host->host.vector_state = vector_state;
	host->copies = zeroed(ENGINE_MAX_PAGES * ENGINE_PAGE_SIZE);
	host->engine = zeroed(engine_size());
	engine_init(host->engine);
	host->vectors = arch_vector_room_new();
	return host;
}

void traced_host_free(struct traced_host *host)
{
	free(host->vectors);
	free(host->engine);
	free(host->copies);
	free(host);
}

void traced_host_attach(struct traced_host *host, struct traced_space *space, pid_t tid)
{
	host->space = space;
	host->tid = tid;
	host->nr_pages = 0;
	host->host.shadow_stack = arch_has_shadow_stack(tid);
	traced_space_begin(space, tid);
}
