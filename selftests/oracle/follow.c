// SPDX-License-Identifier: GPL-2.0
/*
 * A line of output has the straight runs that the interrupted code went through, each as its
 * first and last instruction. It also has every load that found another value than the window
 * must have: the number of its run, its instruction, the bits that differ, the cause, and
 * the instruction that stored.
 */
#include <search.h>

#include "selftests/oracle/follow.h"
#include "selftests/oracle/keys.h"
#include "user/lib/util/array.h"

/* More than a window of the default depth has. */
#define MAX_RUNS	40

/* A word as it stood at two moments, with the followed code's own stores since. */
struct seen_word {
	u64 word;
	u64 at_entry, at_tick;
};

struct changed_load {
	unsigned int run;
	u64 insn, bits, writer;
	const char *cause;
};

struct follow {
	struct follow *next;
	FILE *output;
	struct actor tick;
	u32 context, entered, ticked, sampled;
	long sample;
	bool moved;			/* to another CPU */
	struct {
		u64 first, last;
	} runs[MAX_RUNS];
	unsigned int nr_runs;
	u64 falls_to;
	void *words;			/* a tsearch() tree */
	struct changed_load *loads;
	size_t nr_loads;
};

static struct follow *follows;

void follow_start(FILE *output, const struct actor *tick, u32 interrupted, u32 entered)
{
	struct follow *follow = must(malloc(sizeof(*follow)));

	*follow = (struct follow){
		.next = follows,
		.output = output,
		.tick = *tick,
		.context = interrupted,
		.entered = entered,
		.ticked = history_moment(),
		.sampled = history_moment(),
		.sample = -1,
	};
	follows = follow;
}

void follow_sampled(u32 context, long sample)
{
	for (struct follow *follow = follows; follow; follow = follow->next) {
		if (follow->tick.context == context) {
			follow->sample = sample;
			follow->sampled = history_moment();
			return;
		}
	}
}

bool follow_any(void)
{
	return follows;
}

bool follow_has(u32 context)
{
	for (const struct follow *follow = follows; follow; follow = follow->next) {
		if (follow->context == context)
			return true;
	}
	return false;
}

static void finish(struct follow **link, const char *reason)
{
	struct follow *follow = *link;
	FILE *out = follow->output;

	fprintf(out, "{\"cpu\":%u,\"sample\":%ld,\"moved\":%d,\"end\":\"%s\",\"runs\":[",
		follow->tick.cpu, follow->sample, follow->moved, reason);
	for (unsigned int i = 0; i < follow->nr_runs; i++)
		fprintf(out, "%s[%llu,%llu]", i ? "," : "", follow->runs[i].first,
			follow->runs[i].last);
	fputs("],\"changed\":[", out);
	for (size_t i = 0; i < follow->nr_loads; i++) {
		const struct changed_load *load = &follow->loads[i];

		fprintf(out, "%s[%u,%llu,%llu,\"%s\",%llu]", i ? "," : "", load->run, load->insn,
			load->bits, load->cause, load->writer);
	}
	fputs("]}\n", out);
	*link = follow->next;
	tdestroy(follow->words, free);
	free(follow->loads);
	free(follow);
}

/* Returns whether there was room. A string instruction repeats, as does one that faulted. */
static bool add_insn(struct follow *follow, const struct actor *actor, unsigned int length)
{
	u64 insn = actor->insn;

	follow->moved |= actor->cpu != follow->tick.cpu;
	if (!follow->nr_runs ||
	    (insn != follow->falls_to && insn != follow->runs[follow->nr_runs - 1].last)) {
		if (follow->nr_runs == MAX_RUNS)
			return false;
		follow->runs[follow->nr_runs++].first = insn;
	}
	follow->runs[follow->nr_runs - 1].last = insn;
	follow->falls_to = insn + length;
	return true;
}

void follow_step(const struct actor *actor, unsigned int length)
{
	for (struct follow **link = &follows; *link;) {
		if ((*link)->context == actor->context && !add_insn(*link, actor, length))
			finish(link, "enough");
		else
			link = &(*link)->next;
	}
}

void follow_end(u32 context, const char *reason)
{
	for (struct follow **link = &follows; *link;) {
		if (!context || (*link)->context == context)
			finish(link, reason);
		else
			link = &(*link)->next;
	}
}

static struct seen_word *see_word(struct follow *follow, u64 word)
{
	struct seen_word *seen, **known = tfind(&word, &follow->words, compare_keys);

	if (known)
		return *known;
	seen = must(malloc(sizeof(*seen)));
	*seen = (struct seen_word){
		word, history_then(word, follow->entered), history_then(word, follow->ticked)
	};
	must(tsearch(seen, &follow->words, compare_keys));
	return seen;
}

static const char *cause_of(const struct follow *follow, const struct actor *writer)
{
	if (writer->cpu != follow->tick.cpu)
		return "another CPU";
	if (writer->task != follow->tick.task)
		return "another task";
	if (writer->softirq)
		return "a softirq";
	return writer->context == follow->tick.context ? "the rest of the interrupt" :
							 "a later interrupt";
}

static void note_access(struct follow *follow, u64 insn, size_t word, u64 mask, bool store)
{
	struct seen_word *seen = see_word(follow, word);
	u64 now = history_now(word) & mask;
	struct actor writer = history_writer(word);
	u64 bits = (now ^ seen->at_tick) & mask;
	const char *cause;

	if (store) {
		seen->at_entry = (seen->at_entry & ~mask) | now;
		seen->at_tick = (seen->at_tick & ~mask) | now;
		return;
	}
	if (bits) {
		/* Otherwise the interrupt changed it before the window, and has put it back. */
		cause = now != (seen->at_entry & mask) ? cause_of(follow, &writer) : "undone";
	} else if (history_changed_elsewhere(word, follow->ticked, follow->sampled,
					     follow->tick.cpu)) {
		/* As a lock is, that was held only while the window ran. */
		cause = "another CPU during the window, and put back";
	} else {
		return;
	}
	follow->loads = array_grow(follow->loads, follow->nr_loads, sizeof(*follow->loads));
	follow->loads[follow->nr_loads++] = (struct changed_load){
		follow->nr_runs - 1, insn, bits, writer.insn, cause,
	};
}

void follow_access(const struct actor *actor, size_t word, u64 mask, bool store)
{
	for (struct follow *follow = follows; follow; follow = follow->next) {
		if (follow->context == actor->context && follow->nr_runs)
			note_access(follow, actor->insn, word, mask, store);
	}
}
