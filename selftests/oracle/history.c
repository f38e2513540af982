// SPDX-License-Identifier: GPL-2.0
/*
 * QEMU tells of a store once it is done, so a shadow of RAM keeps what was there before.
 * Stores by devices and by user code are not seen.
 */
#include "selftests/oracle/history.h"
#include "user/lib/util/array.h"

#define LONG_HISTORY	(1 << 20)

/* A word has at most one between two moments. Changes are numbered from 1. */
struct change {
	u64 before;
	u32 word, earlier;
	struct actor writer;
};

static const u64 *memory;
static u64 *shadow;
static u32 *latest;
static struct change *changes;
static u32 nr_changes, last_moment;

void history_start(const u64 *ram, size_t words)
{
	memory = ram;
	shadow = memcpy(must(calloc(words, sizeof(*ram))), ram, words * sizeof(*ram));
	latest = must(calloc(words, sizeof(*latest)));
}

u64 history_now(size_t word)
{
	return memory[word];
}

void history_store(size_t word, u64 mask, const struct actor *writer)
{
	u64 before = (memory[word] & ~mask) | (shadow[word] & mask);

	shadow[word] = memory[word];
	if (before == memory[word])
		return;
	if (latest[word] <= last_moment) {
		changes = array_grow(changes, nr_changes, sizeof(*changes));
		changes[nr_changes] = (struct change){
			before, word, latest[word], history_writer(word)
		};
		latest[word] = ++nr_changes;
	}
	if (writer)
		changes[latest[word] - 1].writer = *writer;
}

u32 history_moment(void)
{
	last_moment = nr_changes;
	return last_moment;
}

u64 history_then(size_t word, u32 moment)
{
	u64 value = memory[word];

	for (u32 change = latest[word]; change > moment; change = changes[change - 1].earlier)
		value = changes[change - 1].before;
	return value;
}

struct actor history_writer(size_t word)
{
	return latest[word] ? changes[latest[word] - 1].writer : (struct actor){};
}

bool history_changed_elsewhere(size_t word, u32 from, u32 to, unsigned int cpu)
{
	for (u32 change = latest[word]; change > from; change = changes[change - 1].earlier) {
		if (change <= to && changes[change - 1].writer.cpu != cpu)
			return true;
	}
	return false;
}

bool history_trim(void)
{
	if (nr_changes < LONG_HISTORY)
		return false;
	while (nr_changes)
		latest[changes[--nr_changes].word] = 0;
	last_moment = 0;
	return true;
}
