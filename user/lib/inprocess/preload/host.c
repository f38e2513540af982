// SPDX-License-Identifier: GPL-2.0
#include <link.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "user/lib/inprocess/preload/host.h"
#include "user/lib/inprocess/preload/self.h"

#define MAX_OBJECTS	128

static struct object {
	u64 start, end;
	bool distrusted;
} objects[MAX_OBJECTS];
static unsigned int nr_objects;
static bool has_userfaultfd, has_keys;

static int note_object(struct dl_phdr_info *object, size_t size, void *unused)
{
	u64 start = U64_MAX, end = 0;

	for (unsigned int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD)
			continue;
		start = MIN(start, segment->p_vaddr & ~(ENGINE_PAGE_SIZE - 1));
		end = MAX(end, segment->p_vaddr + segment->p_memsz);
	}
	objects[nr_objects].start = object->dlpi_addr + start;
	objects[nr_objects].end = object->dlpi_addr + end;
	nr_objects += start < end;
	return nr_objects == MAX_OBJECTS;
}

void host_note_objects(void)
{
	dl_iterate_phdr(note_object, NULL);
}

bool host_distrust(u64 start, size_t size)
{
	bool any = false;

	for (struct object *object = objects; object < objects + nr_objects; object++) {
		if (start < object->end && start + size > object->start && !object->distrusted) {
			__atomic_store_n(&object->distrusted, true, __ATOMIC_SEQ_CST);
			any = true;
		}
	}
	return any;
}

void host_note_userfaultfd(void)
{
	has_userfaultfd = true;
}

void host_note_keys(void)
{
	has_keys = true;
}

static bool is_in_object(u64 addr)
{
	for (unsigned int i = 0; i < nr_objects; i++)
		if (addr >= objects[i].start && addr < objects[i].end)
			return !__atomic_load_n(&objects[i].distrusted, __ATOMIC_SEQ_CST);
	return false;
}

static bool stays_mapped(const struct own_host *host, const struct mapping *mapping, u64 addr)
{
	/* A thread's stack ends in its thread-local variables. */
	static __thread char stack_top INITIAL_EXEC;
	u64 top = (uintptr_t)&stack_top, sp = arch_context_sp(host->context);

	if (host->alone)
		return true;
	if (mapping->kind == MAPPING_STACK)
		top = mapping->end - 1;
	if (mapping->start <= sp && sp <= top && top < mapping->end &&
	    addr + ENGINE_PAGE_SIZE > sp && addr <= top)
		return true;
	return is_in_object(addr);
}

/* Nearly half of a window's pages, and readable unless a protection key bars the handler. */
static bool is_own_code(const struct mapping *mapping, u64 addr)
{
	return mapping->prot == (PROT_READ | PROT_EXEC) && mapping->inode && !has_keys &&
	       is_in_object(addr);
}

/* process_vm_readv() never touches a device. */
static const u8 *copy_page(struct own_host *host, u64 addr)
{
	struct iovec local = { host->copies[host->nr_copies], ENGINE_PAGE_SIZE };
	struct iovec remote = { (void *)(uintptr_t)addr, ENGINE_PAGE_SIZE };

	if (sys(SYS_process_vm_readv, host->tid, &local, 1, &remote, 1, 0) != ENGINE_PAGE_SIZE)
		return NULL;
	return host->copies[host->nr_copies++];
}

static const u8 *fetch_page(struct own_host *host, const struct mapping *mapping, u64 addr)
{
	bool shared = mapping->kind == MAPPING_SHARED;

	if ((shared || has_userfaultfd) && maps_residence(addr) <= 0)
		return NULL;
	if (!shared && (is_own_code(mapping, addr) ||
			(stays_mapped(host, mapping, addr) && sys_can_read(addr))))
		return (const u8 *)(uintptr_t)addr;
	return copy_page(host, addr);
}

static enum pmu_ext_stop find_bytes(struct own_host *host, const struct mapping *mapping, u64 addr,
				    const u8 **bytes)
{
	struct own_page page = {
		.addr = addr,
		.device = (u64)mapping->major << 32 | mapping->minor,
		.inode = mapping->inode,
		.offset = mapping->offset + (addr - mapping->start),
		.shared = mapping->flags & MAP_SHARED,
	};

	for (const struct own_page *old = host->pages; old < host->pages + host->nr_pages; old++) {
		bool alias = (page.shared || old->shared) && page.inode &&
			     old->inode == page.inode && old->offset == page.offset &&
			     old->device == page.device;

		if (old->addr != addr && !alias)
			continue;
		*bytes = old->bytes;
		/* Whether a private mapping still shows the file's page is not known. */
		return old->shared == page.shared ? PMU_EXT_STOP_NONE : PMU_EXT_STOP_PAGE_REFUSED;
	}
	if (host->nr_pages == ENGINE_MAX_PAGES)
		return PMU_EXT_STOP_PAGES_FULL;
	page.bytes = fetch_page(host, mapping, addr);
	if (!page.bytes)
		return PMU_EXT_STOP_PAGE_ABSENT;
	host->pages[host->nr_pages++] = page;
	*bytes = page.bytes;
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop map_page(struct engine_host *base, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	struct own_host *host = container_of(base, struct own_host, host);
	const struct mapping *mapping;

	addr &= ~(ENGINE_PAGE_SIZE - 1);
	mapping = maps_find(&host->maps, addr, right == ENGINE_PAGE_EXEC ? PROT_EXEC :
			    right == ENGINE_PAGE_WRITE ? PROT_WRITE : PROT_READ);
	/* Not a fault for certain: a stack grows into what is not mapped. */
	if (!mapping)
		return PMU_EXT_STOP_PAGE_ABSENT;
	page->rights = (mapping->prot & (PROT_READ | PROT_WRITE) ? ENGINE_PAGE_READ : 0) |
		       (mapping->prot & PROT_WRITE ? ENGINE_PAGE_WRITE : 0) |
		       (mapping->prot & PROT_EXEC ? ENGINE_PAGE_EXEC : 0);
	if (!(page->rights & right))
		return PMU_EXT_STOP_FAULT;
	if (mapping->kind == MAPPING_CLOCKS)
		return PMU_EXT_STOP_PAGE_REFUSED;
	return find_bytes(host, mapping, addr, &page->bytes);
}

static bool vector_state(struct engine_host *base, struct engine_vectors *state)
{
	return arch_context_vectors(container_of(base, struct own_host, host)->context, state);
}

void host_begin(struct own_host *host, const ucontext_t *context, u32 tid)
{
	arch_context_open_memory();
	host->host.map_page = map_page;
	host->host.vector_state = vector_state;
	host->host.shadow_stack = arch_context_has_shadow_stack();
	host->context = context;
	host->tid = tid;
	host->alone = !self.threaded && (!&__libc_single_threaded || __libc_single_threaded);
	host->nr_pages = 0;
	host->nr_copies = 0;
}
