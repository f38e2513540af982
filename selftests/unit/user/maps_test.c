// SPDX-License-Identifier: GPL-2.0
/* Address spaces follow a recording's records, and lead to the right bytes and symbols. */
#include <elf.h>
#include <sys/auxv.h>

#include "user/lib/symbols/maps.h"

#include <kselftest_harness.h>

FIXTURE(maps) {
	struct image_cache *images;
	struct maps *maps;
};

FIXTURE_SETUP(maps)
{
	self->images = image_cache_new(NULL);
	self->maps = maps_new(self->images);
}

FIXTURE_TEARDOWN(maps)
{
	maps_free(self->maps);
	image_cache_free(self->images);
}

#define APPLY(kind, ...) \
	maps_apply(self->maps, &(struct perf_record){ .type = PERF_RECORD_##kind, __VA_ARGS__ })

static void map(struct maps *maps, u64 start, u64 end, const char *name)
{
	maps_apply(maps, &(struct perf_record){
		.type = PERF_RECORD_MMAP2,
		.mmap = { .pid = 1, .start = start, .len = end - start, .filename = name },
	});
}

static const char *name_at(struct maps *maps, u32 pid, u64 addr)
{
	const struct mapping *mapping = maps_find(maps, pid, addr);

	return mapping ? image_name(mapping->image) : "";
}

TEST_F(maps, a_mapping_replaces_what_it_overlaps)
{
	map(self->maps, 0x1000, 0x9000, "/old");
	map(self->maps, 0x3000, 0x5000, "/middle");
	EXPECT_STREQ("/old", name_at(self->maps, 1, 0x2fff));
	EXPECT_STREQ("/middle", name_at(self->maps, 1, 0x3000));
	EXPECT_EQ(0x4000U, maps_find(self->maps, 1, 0x5000)->offset);
	EXPECT_STREQ("", name_at(self->maps, 1, 0x9000));
	map(self->maps, 0x2000, 0xa000, "/wide");
	EXPECT_EQ(0x2000U, maps_find(self->maps, 1, 0x1000)->end);
	EXPECT_STREQ("/wide", name_at(self->maps, 1, 0x4000));
}

TEST_F(maps, fork_copies_exec_empties_and_the_last_exit_forgets)
{
	APPLY(COMM, .comm = { 1, 1, .name = "parent" });
	map(self->maps, 0x1000, 0x2000, "/parent");
	APPLY(FORK, .task = { .pid = 2, .ppid = 1, .tid = 2, .ptid = 1 });
	EXPECT_STREQ("/parent", name_at(self->maps, 2, 0x1000));
	EXPECT_STREQ("parent", maps_comm(self->maps, 2));
	APPLY(COMM, .comm = { 2, 2, .exec = true, .name = "child" });
	EXPECT_STREQ("", name_at(self->maps, 2, 0x1000));

	APPLY(FORK, .task = { .pid = 1, .ppid = 1, .tid = 3, .ptid = 1 });
	EXPECT_EQ(1U, maps_pid(self->maps, 3));
	APPLY(EXIT, .task = { .pid = 1, .tid = 1 });
	EXPECT_STREQ("/parent", name_at(self->maps, 1, 0x1000));
	APPLY(EXIT, .task = { .pid = 1, .tid = 3 });
	EXPECT_STREQ("", name_at(self->maps, 1, 0x1000));
}

/* Spaces that share nodes change at random, and are held against plain tables of pages. */
TEST(spaces_agree_with_a_table_of_pages)
{
	enum { SPACES = 8, PAGES = 200 };
	struct address_space *spaces[SPACES] = {};
	static u64 offsets[SPACES][PAGES];	/* 0: unmapped */
	unsigned short seed[3] = {};

	for (u64 step = 1; step < 4000; step++) {
		int one = nrand48(seed) % SPACES, other = nrand48(seed) % SPACES;
		struct mapping mapping = { .start = nrand48(seed) % PAGES, .offset = step * PAGES };
		u64 pages = 1 + nrand48(seed) % (step % 16 ? 4 : PAGES);
		struct address_space *copy = address_space_copy(spaces[other]);

		if (step % 7) {
			address_space_free(copy);
		} else {
			address_space_free(spaces[one]);
			spaces[one] = copy;
			memmove(offsets[one], offsets[other], sizeof(*offsets));
		}
		mapping.end = MIN(mapping.start + pages, (u64)PAGES);
		address_space_map(&spaces[one], &mapping);
		for (u64 page = mapping.start; page < mapping.end; page++)
			offsets[one][page] = mapping.offset + page - mapping.start;
		for (u64 page = 0; page < PAGES; page++) {
			const struct mapping *found = address_space_find(spaces[other], page);

			ASSERT_EQ(offsets[other][page],
				  found ? found->offset + page - found->start : 0);
		}
	}
	for (int i = 0; i < SPACES; i++)
		address_space_free(spaces[i]);
}

TEST_F(maps, our_own_code_is_found)
{
	const u8 *function = (const u8 *)maps_code, *vdso = (const u8 *)getauxval(AT_SYSINFO_EHDR);
	struct image_symbol symbol;
	struct code code;

	ASSERT_EQ(0, maps_read_proc(self->maps, getpid()));
	ASSERT_EQ(IMAGE_OK, maps_code(self->maps, getpid(), (uintptr_t)function + 3, &code));
	EXPECT_EQ(0, memcmp(code.bytes, function + 3, 32));
	EXPECT_EQ(EM_X86_64, image_machine(code.image));
	ASSERT_TRUE(image_symbol(code.image, code.offset, &symbol));
	EXPECT_STREQ("maps_code", symbol.name);
	EXPECT_EQ(3U, symbol.offset);

	ASSERT_EQ(IMAGE_OK, maps_code(self->maps, getpid(), (uintptr_t)vdso, &code));
	EXPECT_EQ(0, memcmp(code.bytes, vdso, 1024));
}

TEST_F(maps, absent_code_has_its_reason)
{
	struct code code;

	image_cache_follow(self->images, &(struct perf_file_info){ .os_release = "2.6.0" });
	map(self->maps, 0x7f0000000000, 0x7f0000001000, "[vdso]");
	map(self->maps, 0x1000, 0x2000, "/memfd:jit (deleted)");
	map(self->maps, 0x100000000, 0x200000000, "/proc/self/exe");
	EXPECT_EQ(IMAGE_FOREIGN_VDSO, maps_code(self->maps, 1, 0x7f0000000000, &code));
	EXPECT_EQ(IMAGE_ANONYMOUS, maps_code(self->maps, 1, 0x1000, &code));
	EXPECT_EQ(IMAGE_PAST_END, maps_code(self->maps, 1, 0x1f0000000, &code));
	EXPECT_EQ(IMAGE_UNMAPPED, maps_code(self->maps, 1, 0x3000, &code));
	EXPECT_EQ(IMAGE_KERNEL, maps_code(self->maps, 1, 0xffffffff81000000, &code));
}

TEST_HARNESS_MAIN
