// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/latency.h"

/* No memory is closer to L1 than this. Emulators, which ignore a cache flush, are. */
#define MIN_RAM_CYCLES		40
/* A load this many times slower than memory was interrupted. */
#define OUTLIER_FACTOR		16
/* The trials at each end of a level that may be mistaken for its neighbour's. */
#define TAIL			(LATENCY_TRIALS / 8)

/* A Shell sort with Knuth's gaps, since the kernel and libc share no sorting function. */
static void sort_trials(s16 *cycles)
{
	unsigned int gap, i, j;

	for (gap = 364; gap; gap /= 3) {
		for (i = gap; i < LATENCY_TRIALS; i++) {
			s16 value = cycles[i];

			for (j = i; j >= gap && cycles[j - gap] > value; j -= gap)
				cycles[j] = cycles[j - gap];
			cycles[j] = value;
		}
	}
}

static int fast_end(const s16 *sorted)
{
	return sorted[TAIL];
}

static int median(const s16 *sorted)
{
	return sorted[LATENCY_TRIALS / 2];
}

static int slow_end(const s16 *sorted)
{
	return sorted[LATENCY_TRIALS - TAIL];
}

/* Levels with a gap between them meet halfway. Where they overlap, neither is named. */
static void divide(struct latency_range *lower, const s16 *faster, const s16 *slower)
{
	int halfway = (slow_end(faster) + fast_end(slower)) / 2;

	lower[0].max = min_t(int, halfway, fast_end(slower) - 1);
	lower[1].min = max_t(int, halfway, slow_end(faster)) + 1;
}

/* Whether a range holds enough of its own level's trials to be worth a name. */
static bool is_distinct(const struct latency_range *range, const s16 *cycles)
{
	unsigned int i, count = 0;

	for (i = 0; i < LATENCY_TRIALS; i++)
		count += cycles[i] >= range->min && cycles[i] <= range->max;
	return count >= LATENCY_TRIALS / 3;
}

/* Near hits far outnumber those of L3, so even their rare slow timings must not pass for it. */
static void allow_for_noise(struct latency_range *l3, const s16 *l1, const s16 *l2)
{
	int slowest_near = slow_end(l2) + slow_end(l1) - fast_end(l1);

	l3->min = max_t(int, l3->min, min_t(int, slowest_near, l3->max) + 1);
}

void latency_classes_fit(struct latency_classes *classes, struct latency_trials *trials)
{
	const s16 *ram = trials->cycles[MEM_LEVEL_RAM];
	const s16 *l1 = trials->cycles[MEM_LEVEL_L1];
	struct latency_range *levels = classes->levels;
	unsigned int level;

	memset(classes, 0, sizeof(*classes));
	for (level = 0; level < MEM_NR_LEVELS; level++)
		sort_trials(trials->cycles[level]);
	if (fast_end(ram) < slow_end(l1) + MIN_RAM_CYCLES)
		return;
	classes->usable = true;

	for (level = 0; level < MEM_LEVEL_RAM; level++)
		divide(&levels[level], trials->cycles[level], trials->cycles[level + 1]);
	allow_for_noise(&levels[MEM_LEVEL_L3], l1, trials->cycles[MEM_LEVEL_L2]);
	classes->near = levels[MEM_LEVEL_L3].min - 1;
	levels[MEM_LEVEL_L1].min = -classes->near;
	levels[MEM_LEVEL_RAM].max = min_t(int, median(ram) * OUTLIER_FACTOR, LATENCY_MAX - 1);
	for (level = 0; level < MEM_NR_LEVELS; level++)
		levels[level].distinct = is_distinct(&levels[level], trials->cycles[level]);
}

enum mem_level latency_classify(const struct latency_classes *classes, int cycles)
{
	enum mem_level level;

	for (level = MEM_LEVEL_L1; level < MEM_NR_LEVELS; level++) {
		const struct latency_range *range = &classes->levels[level];

		if (range->distinct && cycles >= range->min && cycles <= range->max)
			break;
	}
	return level;
}

int latency_level_max(const struct latency_classes *classes, enum mem_level level)
{
	if (classes->levels[level].distinct)
		return max_t(int, classes->levels[level].max, 0);
	/* A near timing is enough for a line that is known to be hot. */
	return level == MEM_LEVEL_L1 && classes->usable ? classes->near : -1;
}

const char *mem_level_name(enum mem_level level)
{
	static const char * const names[] = { "L1", "L2", "L3", "RAM", "N/A" };

	return names[level];
}
