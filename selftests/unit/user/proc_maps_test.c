// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <sys/mman.h>

#include "user/lib/perfdata/proc.h"
#include "kselftest_harness.h"

#define LONG	"/0123456789012345678901234567890123456789012345678901234567890123456789012345678901"

static const char listing[] =
	"00400000-00452000 r-xp 00001000 fe:1a 173521      /bin/a b (deleted)\n"
	"7f0000000000-7f0000002000 rw-s 00000000 00:01 7   " LONG LONG LONG "\n"
	"ffffffffff600000-ffffffffff601000 ---p 00000000 00:00 0\x20\n";

struct scan {
	size_t at, piece, count;
	struct perf_mmap maps[4];
	char names[4][512];
};

static long read_piece(void *source, char *bytes, size_t size)
{
	struct scan *scan = source;

	size = MIN(MIN(size, scan->piece), strlen(listing + scan->at));
	memcpy(bytes, listing + scan->at, size);
	scan->at += size;
	return size;
}

static int keep(const struct perf_mmap *map, void *context)
{
	struct scan *scan = context;

	strcpy(scan->names[scan->count], map->filename);
	scan->maps[scan->count++] = *map;
	return scan->count == ARRAY_SIZE(scan->maps);
}

TEST(every_field_is_read_however_the_text_arrives)
{
	for (size_t piece = 1; piece < sizeof(listing); piece++) {
		struct scan scan = { .piece = piece };
		const struct perf_mmap *maps = scan.maps;
		char text[PROC_MAPS_BUFFER_SIZE];

		ASSERT_FALSE(proc_maps_scan(read_piece, &scan, text, sizeof(text), keep, &scan));
		ASSERT_EQ(3, scan.count);
		ASSERT_TRUE(maps[0].start == 0x400000 && maps[0].len == 0x52000);
		ASSERT_TRUE(maps[0].prot == (PROT_READ | PROT_EXEC));
		ASSERT_TRUE(maps[0].flags == MAP_PRIVATE && maps[1].flags == MAP_SHARED);
		ASSERT_TRUE(maps[0].pgoff == 0x1000 && maps[0].inode == 173521);
		ASSERT_TRUE(maps[0].major == 0xfe && maps[0].minor == 0x1a);
		ASSERT_TRUE(maps[1].prot == (PROT_READ | PROT_WRITE));
		ASSERT_TRUE(maps[2].start == 0xffffffffff600000 && !maps[2].prot);
		ASSERT_STREQ("/bin/a b (deleted)", scan.names[0]);
		ASSERT_STREQ(LONG LONG LONG, scan.names[1]);
		ASSERT_STREQ("//anon", scan.names[2]);
	}
}

TEST(a_name_that_does_not_fit_is_cut_and_costs_no_mapping)
{
	struct scan scan = { .piece = sizeof(listing) };
	char buffer[128];

	ASSERT_EQ(0, proc_maps_scan(read_piece, &scan, buffer, sizeof(buffer), keep, &scan));
	ASSERT_EQ(3, scan.count);
	EXPECT_EQ(77, strlen(scan.names[1]));
	EXPECT_EQ(0xffffffffff600000, scan.maps[2].start);
}

static int holds_this_code(const struct perf_mmap *map, void *unused)
{
	return (uintptr_t)holds_this_code - map->start < map->len && map->pid == (u32)getpid();
}

static void *outlive(void *unused)
{
	char byte;
	FILE *own;

	for (bool listed = true; listed; fclose(own)) {
		own = fopen("/proc/self/maps", "r");
		listed = fread(&byte, 1, 1, own);
	}
	_exit(proc_walk_maps(getpid(), holds_this_code, NULL) == 1 ? 7 : 1);
}

TEST(a_process_whose_main_thread_has_ended_has_mappings)
{
	pid_t child = fork();
	pthread_t thread;
	int status;

	if (!child) {
		pthread_create(&thread, NULL, outlive, NULL);
		pthread_exit(NULL);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(W_EXITCODE(7, 0), status);
	EXPECT_EQ(-1, proc_walk_maps(child, holds_this_code, NULL));
}

TEST_HARNESS_MAIN
