// SPDX-License-Identifier: GPL-2.0
/* The ptrace host's view of memory. A process may read itself, so this one is the subject. */
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "user/lib/ptrace/host.h"
#include "kselftest_harness.h"

#define PAGE	ENGINE_PAGE_SIZE
#define RW	(PROT_READ | PROT_WRITE)
#define RX	(PROT_READ | PROT_EXEC)

FIXTURE(host)
{
	struct traced_map_listener listener;
	struct traced_space *space;
	struct traced_host *host;
	struct engine_page page;
	int file;
	u64 watched;
	unsigned int announced;
};

static void count_mapping(void *context, const struct perf_mmap *map)
{
	struct _test_data_host *self = context;

	self->announced += self->watched - map->start < map->len;
}

static int new_file(const char *text)
{
	int file = memfd_create("subject", 0);

	return ftruncate(file, PAGE) || write(file, text, strlen(text)) < 0 ? -1 : file;
}

FIXTURE_SETUP(host)
{
	self->listener = (struct traced_map_listener){ count_mapping, self, false };
	self->space = traced_space_new(&self->listener);
	self->host = traced_host_new();
	self->file = new_file("first");
	ASSERT_GE(self->file, 0);
}

FIXTURE_TEARDOWN(host)
{
	free(self->host->cache);
	traced_host_free(self->host);
	traced_space_free(self->space);
}

static u8 *map(void *at, int prot, int flags, int file)
{
	return mmap(at, PAGE, prot, flags | (at ? MAP_FIXED : 0) | (file < 0 ? MAP_ANONYMOUS : 0),
		    file, 0);
}

static enum pmu_ext_stop also_ask(struct _test_data_host *self, const u8 *addr, int right)
{
	return self->host->host.map_page(&self->host->host, (u64)addr, right, &self->page);
}

/* In a new window. */
static enum pmu_ext_stop ask(struct _test_data_host *self, const u8 *addr, int right)
{
	traced_host_attach(self->host, self->space, getpid());
	return also_ask(self, addr, right);
}

TEST_F(host, rights_follow_mprotect)
{
	u8 *memory = map(NULL, RW, MAP_PRIVATE, -1);

	memory[9] = 7;
	ASSERT_EQ(PMU_EXT_STOP_NONE, ask(self, memory, ENGINE_PAGE_WRITE));
	EXPECT_EQ(7, self->page.bytes[9]);
	EXPECT_EQ(PMU_EXT_STOP_FAULT, ask(self, memory, ENGINE_PAGE_EXEC));
	mprotect(memory, PAGE, RX);
	EXPECT_EQ(PMU_EXT_STOP_NONE, ask(self, memory, ENGINE_PAGE_EXEC));
	EXPECT_EQ(PMU_EXT_STOP_FAULT, ask(self, memory, ENGINE_PAGE_WRITE));
	mprotect(memory, PAGE, PROT_NONE);
	EXPECT_EQ(PMU_EXT_STOP_FAULT, ask(self, memory, ENGINE_PAGE_READ));
	EXPECT_EQ(PMU_EXT_STOP_PAGE_ABSENT, ask(self, NULL, ENGINE_PAGE_READ));
}

TEST_F(host, aliases_share_their_bytes)
{
	u8 *one = map(NULL, RW, MAP_SHARED, self->file);
	u8 *two = map(NULL, RW, MAP_SHARED, self->file);
	u8 *copy = map(NULL, RW, MAP_PRIVATE, self->file);
	const u8 *bytes;

	one[0] = READ_ONCE(two[1]);
	copy[0] = 'c';
	ASSERT_EQ(PMU_EXT_STOP_NONE, ask(self, one, ENGINE_PAGE_WRITE));
	bytes = self->page.bytes;
	ASSERT_EQ(PMU_EXT_STOP_NONE, also_ask(self, two, ENGINE_PAGE_READ));
	EXPECT_EQ(bytes, self->page.bytes);
	ASSERT_EQ(PMU_EXT_STOP_NONE, also_ask(self, copy, ENGINE_PAGE_WRITE));
	EXPECT_NE(bytes, self->page.bytes);
}

TEST_F(host, a_file_is_not_faulted_in)
{
	u8 *memory = map(NULL, RW, MAP_PRIVATE, self->file);

	EXPECT_EQ(PMU_EXT_STOP_PAGE_ABSENT, ask(self, memory, ENGINE_PAGE_READ));
	EXPECT_EQ('f', READ_ONCE(memory[0]));
	EXPECT_EQ(PMU_EXT_STOP_NONE, ask(self, memory, ENGINE_PAGE_READ));
	EXPECT_EQ(PMU_EXT_STOP_PAGE_READONLY, ask(self, memory, ENGINE_PAGE_WRITE));
}

TEST_F(host, module_rules_refuse_the_zero_page)
{
	u8 *memory = map(NULL, RW, MAP_PRIVATE, -1);

	self->host->module_rules = true;
	EXPECT_EQ(PMU_EXT_STOP_PAGE_ABSENT, ask(self, memory, ENGINE_PAGE_READ));
	EXPECT_EQ(0, READ_ONCE(memory[0]));
	EXPECT_EQ(PMU_EXT_STOP_PAGE_ABSENT, ask(self, memory, ENGINE_PAGE_READ));
	self->host->module_rules = false;
	EXPECT_EQ(PMU_EXT_STOP_NONE, ask(self, memory, ENGINE_PAGE_WRITE));
}

static int find_vvar(const struct perf_mmap *mapping, void *start)
{
	*(u64 *)start = mapping->start;
	return !strcmp(mapping->filename, "[vvar]");
}

TEST_F(host, the_clock_page_is_out_of_reach)
{
	u8 *constants = map(NULL, RW, MAP_PRIVATE, -1);
	struct timespec now;
	u64 vvar;

	if (!getauxval(AT_SYSINFO_EHDR))
		SKIP(return, "there is no vDSO");
	ASSERT_EQ(1, proc_walk_maps(getpid(), find_vvar, &vvar));
	clock_gettime(CLOCK_MONOTONIC, &now);
	EXPECT_EQ(PMU_EXT_STOP_PAGE_ABSENT, ask(self, (u8 *)vvar, ENGINE_PAGE_READ));
	constants[0] = 1;
	mprotect(constants, PAGE, PROT_READ);
	EXPECT_EQ(PMU_EXT_STOP_NONE, ask(self, constants, ENGINE_PAGE_READ));
}

TEST_F(host, code_is_announced_once_and_when_replaced)
{
	u8 *code = map(NULL, RX, MAP_PRIVATE | MAP_POPULATE, self->file);

	self->watched = (u64)code;
	ask(self, code, ENGINE_PAGE_EXEC);
	ask(self, code, ENGINE_PAGE_EXEC);
	EXPECT_EQ(1U, self->announced);
	map(code, RX, MAP_PRIVATE | MAP_POPULATE, new_file("second"));
	ASSERT_EQ(PMU_EXT_STOP_NONE, ask(self, code, ENGINE_PAGE_EXEC));
	EXPECT_EQ(2U, self->announced);
	EXPECT_STREQ("second", (const char *)self->page.bytes);
}

TEST_F(host, patched_code_fails_confirmation)
{
	u8 *code = map(NULL, RX, MAP_PRIVATE | MAP_POPULATE, self->file);

	self->host->cache = traced_cache_new();
	for (int window = 0; window < 2; window++) {
		ASSERT_EQ(PMU_EXT_STOP_NONE, ask(self, code, ENGINE_PAGE_EXEC));
		EXPECT_TRUE(traced_cache_confirm(self->host->cache, getpid()));
	}
	mprotect(code, PAGE, RW);
	code[0] = 'w';
	mprotect(code, PAGE, RX);
	ask(self, code, ENGINE_PAGE_EXEC);
	EXPECT_FALSE(traced_cache_confirm(self->host->cache, getpid()));
	ASSERT_EQ(PMU_EXT_STOP_NONE, ask(self, code, ENGINE_PAGE_EXEC));
	EXPECT_STREQ("wirst", (const char *)self->page.bytes);
	EXPECT_TRUE(traced_cache_confirm(self->host->cache, getpid()));
}

TEST_HARNESS_MAIN
