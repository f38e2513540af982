// SPDX-License-Identifier: GPL-2.0
/*
 * What would make either tool write an empty profile is left out, unlike in perf: samples
 * with no branches, mappings of data, and call chains beside the pid that perf2bolt asks for.
 */
#include <sys/mman.h>

#include "user/lib/export/script.h"
#include "user/lib/export/script_text.h"
#include "user/lib/symbols/replay.h"
#include "user/lib/util/array.h"
#include "user/lib/util/text.h"

enum field { COMM, PID, TID, TIME, EVENT, ADDR, IP, BRSTACK, NR_FIELDS };

static const struct {
	const char *name;
	u64 needs;
	const char *needs_name;
} fields[NR_FIELDS] = {
	[COMM]	  = { "comm", 0, NULL },
	[PID]	  = { "pid", PERF_SAMPLE_TID, "TID" },
	[TID]	  = { "tid", PERF_SAMPLE_TID, "TID" },
	[TIME]	  = { "time", PERF_SAMPLE_TIME, "TIME" },
	[EVENT]	  = { "event", 0, NULL },
	[ADDR]	  = { "addr", PERF_SAMPLE_ADDR, "ADDR" },
	[IP]	  = { "ip", PERF_SAMPLE_IP, "IP" },
	[BRSTACK] = { "brstack", PERF_SAMPLE_BRANCH_STACK, "BRSTACK" },
};

struct script {
	const struct script_options *options;
	struct replay replay;
	bool shows[NR_FIELDS];
	u64 needs;		/* the PERF_SAMPLE_* bits of a sample that is printed */
	u32 *pids;		/* sorted */
	size_t nr_pids;
};

/* perf2bolt knows these words, and goes on without addresses when it reads them. */
static int check_field(const struct perf_file_info *info, enum field field, struct failure *why)
{
	for (size_t i = 0; i < info->nr_events; i++)
		if (!(fields[field].needs & ~info->events[i]->attr.sample_type))
			return 0;
	if (!info->nr_events)
		return 0;	/* the reader will say so */
	return fail(why,
		    "Samples for '%s' event do not have %s attribute set. Cannot print '%s' field.",
		    info->events[0]->name ?: "unknown", fields[field].needs_name,
		    fields[field].name);
}

static int add_field(struct script *script, const char *word, struct failure *why)
{
	for (enum field field = 0; field < NR_FIELDS; field++) {
		if (strcmp(word, fields[field].name) != 0)
			continue;
		script->shows[field] = true;
		if (!script->options->fields)
			return 0;
		script->needs |= fields[field].needs;
		return check_field(perf_file_info(script->replay.file), field, why);
	}
	return fail(why, "the field '%s' needs the real perf, which is not installed", word);
}

static int add_pid(struct script *script, const char *word, struct failure *why)
{
	char *end;
	long pid = strtol(word, &end, 10);

	if (*end || pid != (s32)pid)
		return fail(why, "--pid: '%s' is not a process id", word);
	script->pids = array_grow(script->pids, script->nr_pids, sizeof(u32));
	script->pids[script->nr_pids++] = pid;
	return 0;
}

static int add_each(struct script *script, const char *list,
		    int (*add)(struct script *script, const char *word, struct failure *why),
		    struct failure *why)
{
	char *copy = must(strdup(list)), *rest = copy;
	const char *word;
	int err = 0;

	while (!err && (word = strtok_r(rest, ", ", &rest)))
		err = add(script, word, why);
	free(copy);
	return err;
}

static int compare_pids(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(u32));
}

static int configure(struct script *script, struct failure *why)
{
	const struct script_options *options = script->options;

	if (!options->fields && !options->mmap_events && !options->task_events)
		return fail(why,
			    "perf script's default fields need the real perf, which is not installed; see pmu-user dump");
	if (add_each(script, options->fields ?: "comm,tid,time,event", add_field, why) ||
	    add_each(script, options->pids ?: "", add_pid, why))
		return -1;
	if (script->nr_pids)
		qsort(script->pids, script->nr_pids, sizeof(u32), compare_pids);
	return 0;
}

/* Starts a record's line, unless its process is not wanted. */
static bool print_head(struct script *script, u32 pid, u32 tid, u64 time)
{
	if (script->nr_pids &&
	    !bsearch(&pid, script->pids, script->nr_pids, sizeof(u32), compare_pids))
		return false;
	if (script->shows[COMM])
		printf("%16s ", TEXT(maps_comm(script->replay.maps, tid) ?: "[unknown]"));
	if (script->shows[PID] && script->shows[TID])
		printf("%5d/%-5d ", pid, tid);
	else if (script->shows[PID] || script->shows[TID])
		printf("%5d ", script->shows[PID] ? pid : tid);
	if (script->shows[TIME])
		printf("%5llu.%06llu: ", time / 1000000000, time % 1000000000 / 1000);
	return true;
}

static void print_sample(struct script *script, const struct perf_record *record)
{
	const struct perf_sample *sample = &record->sample;
	const bool *shows = script->shows;

	if ((script->needs & ~sample->fields) || (shows[BRSTACK] && !sample->nr_branches) ||
	    !print_head(script, sample->pid, sample->tid, sample->time))
		return;
	if (shows[EVENT])
		printf("%s: ", TEXT(record->event->name ?: "unknown"));
	if (shows[ADDR])
		printf("%16llx", sample->addr);
	if (shows[IP] && (sample->fields & PERF_SAMPLE_CALLCHAIN) && !shows[PID] &&
	    !script->options->hide_frames) {
		putchar('\n');
		script_print_frames(stdout, sample);
	} else if (shows[IP]) {
		printf(" %16llx", sample->ip);
	}
	for (u64 i = 0; shows[BRSTACK] && i < sample->nr_branches; i++)
		script_print_branch(stdout, &sample->branches[i]);
	putchar('\n');
}

static void print_record(struct script *script, const struct perf_record *record)
{
	const struct script_options *options = script->options;
	u64 time = record->sample.time;
	bool wanted = false;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		print_sample(script, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		wanted = options->mmap_events && (record->mmap.prot & PROT_EXEC) &&
			 print_head(script, record->mmap.pid, record->mmap.tid, time);
		break;
	case PERF_RECORD_COMM:
		wanted = options->task_events &&
			 print_head(script, record->comm.pid, record->comm.tid, time);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		wanted = options->task_events &&
			 print_head(script, record->task.pid, record->task.tid, record->task.time);
		break;
	default:
		break;
	}
	if (wanted)
		script_print_record(stdout, record);
}

int script_print(struct perf_file *file, const struct script_options *options,
		 struct failure *why)
{
	struct script script = { .options = options };
	struct perf_record record;
	int found;

	replay_start(&script.replay, file, NULL, "reading", true);
	found = configure(&script, why) ?: 1;
	while (found > 0 && !ferror(stdout)) {
		found = replay_next(&script.replay, &record, why);
		if (found > 0)
			print_record(&script, &record);
	}
	replay_release(&script.replay);
	free(script.pids);
	return found < 0 ? -1 : 0;
}
