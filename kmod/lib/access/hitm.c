// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/hitm.h"
#include "kmod/lib/mix.h"

/* In an entry's state, above the event that first stored to the line. */
#define STATE_MODIFIED	BIT_ULL(32)	/* nobody has taken it since the last store */
#define STATE_REPEATED	BIT_ULL(33)	/* more than one window stored to it */

static struct hitm_entry *set_of(struct hitm_table *table, u64 line)
{
	return table->sets[(mix64(line) >> 32) * table->nr_sets >> 32].ways;
}

static u64 entry_check(const struct hitm_entry *entry, u64 line)
{
	return ~line ^ mix64(entry->time ^ mix64(entry->writer ^ mix64(entry->state)));
}

static void entry_write(struct hitm_entry *slot, const struct hitm_entry *entry, u64 line)
{
	WRITE_ONCE(slot->time, entry->time);
	WRITE_ONCE(slot->writer, entry->writer);
	WRITE_ONCE(slot->state, entry->state);
	WRITE_ONCE(slot->check, entry_check(entry, line));
}

/* The slot with a recent store to @line, copied to @entry, or NULL. */
static struct hitm_entry *find_recent(struct hitm_entry *set, u64 line, u64 now,
				      struct hitm_entry *entry)
{
	struct hitm_entry *slot;

	for (slot = set; slot < set + HITM_WAYS; slot++) {
		entry->time = READ_ONCE(slot->time);
		/* Signed: a window on another CPU may have begun after this one. */
		if ((s64)(now - entry->time) > HITM_MAX_AGE_NS)
			continue;
		entry->writer = READ_ONCE(slot->writer);
		entry->state = READ_ONCE(slot->state);
		if (READ_ONCE(slot->check) == entry_check(entry, line))
			return slot;
	}
	return NULL;
}

static struct hitm_entry *oldest_slot(struct hitm_entry *set)
{
	struct hitm_entry *slot, *oldest = set;

	for (slot = set + 1; slot < set + HITM_WAYS; slot++) {
		if (READ_ONCE(slot->time) < READ_ONCE(oldest->time))
			oldest = slot;
	}
	return oldest;
}

static u64 writer_of(const struct hitm_window *window)
{
	return (u64)window->cpu << 32 | window->thread;
}

void hitm_store(struct hitm_table *table, const struct hitm_window *window, u64 line)
{
	struct hitm_entry *set = set_of(table, line);
	struct hitm_entry entry, *slot;

	slot = find_recent(set, line, window->time, &entry);
	if (!slot) {
		slot = oldest_slot(set);
		entry.state = window->event;
	} else if (entry.writer != writer_of(window) || (u32)entry.state == window->event) {
		entry.state |= STATE_REPEATED;
	}
	entry.state |= STATE_MODIFIED;
	entry.time = window->time;
	entry.writer = writer_of(window);
	entry_write(slot, &entry, line);
}

bool hitm_take(struct hitm_table *table, const struct hitm_window *window, u64 line)
{
	struct hitm_entry entry, *slot;

	slot = find_recent(set_of(table, line), line, window->time, &entry);
	if (!slot || !(entry.state & STATE_MODIFIED) || !(entry.state & STATE_REPEATED))
		return false;
	if ((u32)entry.writer == window->thread || entry.writer >> 32 == window->cpu)
		return false;

	entry.state &= ~STATE_MODIFIED;
	entry_write(slot, &entry, line);
	return true;
}
