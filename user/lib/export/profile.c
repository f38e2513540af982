// SPDX-License-Identifier: GPL-2.0
#include <strings.h>

#include "user/lib/export/format.h"
#include "user/lib/export/profile.h"
#include "user/lib/perfdata/losses.h"
#include "user/lib/symbols/replay.h"
#include "user/lib/util/must.h"

struct profile {
	const struct export_format *format;
	void *state;
	struct binary binary;
	const char *output;
	FILE *out;
	int out_errno;
	struct perf_branch_entry branches[PERF_RECORD_MAX_SIZE / sizeof(struct perf_branch_entry)];
	/* A deferred chain is made of two records. */
	u64 frames[2 * PERF_RECORD_MAX_SIZE / sizeof(u64)];
};

/* The translation of one sample's addresses. */
struct linker {
	const struct binary *binary;
	struct maps *maps;
	u32 pid;
	const struct mapping *mapping;	/* of the last address, or NULL */
	enum binary_match match;	/* of its file */
	unsigned int matches;		/* BIT() of each that was met */
};

struct profile *profile_new(const char *format, const char *binary, const char *output,
			    struct failure *why)
{
	static const struct export_format *const formats[] = { &bolt_format, &profgen_format };
	struct profile *profile = must(calloc(1, sizeof(*profile)));

	profile->output = output;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(format, formats[i]->name))
			profile->format = formats[i];
	if (!profile->format) {
		failure_set(why, "no format '%s'; there are bolt and profgen", format);
	} else if (!binary_open(&profile->binary, binary, why)) {
		if (!profile->binary.is_kernel || profile->format == &profgen_format)
			return profile;
		failure_set(why, "%s is a kernel, which takes only --format profgen", binary);
	}
	profile_close(profile, why);
	return NULL;
}

/* Whether it lies in the other half of memory than the binary, or is a context marker of perf. */
static bool is_beyond(const struct binary *binary, u64 addr)
{
	return addr >= PERF_CONTEXT_MAX || (addr >= FIRST_KERNEL_ADDRESS) != binary->is_kernel;
}

/* Returns the address as a format wants it. */
static u64 link_address(struct linker *linker, u64 addr)
{
	const struct mapping *mapping = linker->mapping;

	if (is_beyond(linker->binary, addr))
		return addr;
	if (!mapping || addr < mapping->start || addr >= mapping->end) {
		mapping = maps_find(linker->maps, linker->pid, addr);
		linker->mapping = mapping;
		if (!mapping)
			return 0;
		linker->match = binary_match(linker->binary, mapping->image);
		linker->matches |= BIT(linker->match);
	}
	if (linker->match < BINARY_SAME_NAME)
		return 0;
	return binary_address(linker->binary, mapping, addr);
}

static bool is_in_binary(const struct binary *binary, u64 linked)
{
	return linked && !is_beyond(binary, linked);
}

/* Returns how many branches touch the binary. */
static u64 link_sample(struct profile *profile, struct linker *linker, struct perf_sample *sample)
{
	u64 count = 0;

	for (u64 i = 0; i < sample->nr_branches; i++) {
		struct perf_branch_entry *entry = &profile->branches[i];

		*entry = sample->branches[i];
		entry->from = link_address(linker, entry->from);
		entry->to = link_address(linker, entry->to);
		count += is_in_binary(linker->binary, entry->from) ||
			 is_in_binary(linker->binary, entry->to);
	}
	for (u64 i = 0; i < sample->nr_callchain; i++)
		profile->frames[i] = link_address(linker, sample->callchain[i]);
	sample->ip = link_address(linker, sample->ip);
	sample->branches = profile->branches;
	sample->callchain = profile->frames;
	return count;
}

static bool open_output(struct profile *profile)
{
	if (profile->out)
		return true;
	profile->out = strcmp(profile->output, "-") ? fopen(profile->output, "we") : stdout;
	if (!profile->out) {
		profile->out_errno = errno;
		return false;
	}
	profile->state = profile->format->start(&profile->binary, profile->out);
	return true;
}

static bool is_gapless(u64 filter)
{
	return (filter & PERF_SAMPLE_BRANCH_ANY) && !(filter & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static int add_sample(struct profile *profile, struct maps *maps, const struct perf_record *record,
		      struct profile_tally *tally, struct failure *why)
{
	struct linker linker = { &profile->binary, maps, record->sample.pid };
	bool gapless = is_gapless(record->event->attr.branch_sample_type);
	unsigned int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct perf_sample sample = record->sample;
	u64 branches;

	tally->samples++;
	tally->stacks += sample.nr_branches > 0;
	if (!sample.nr_branches || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;
	branches = link_sample(profile, &linker, &sample);
	tally->of_other_build += !!(linker.matches & BIT(BINARY_OTHER_BUILD));
	if (!branches || !open_output(profile))
		return 0;
	if (profile->format->add(profile->state, &sample, gapless, why))
		return -1;
	if (ferror(profile->out))
		profile->out_errno = errno;
	tally->used++;
	tally->branches += branches;
	tally->unverified |= !!(linker.matches & BIT(BINARY_SAME_NAME));
	tally->filtered |= !gapless;
	return 0;
}

int profile_add(struct profile *profile, struct perf_file *file, struct profile_tally *tally,
		struct failure *why)
{
	struct perf_losses losses = {};
	struct perf_record record;
	struct replay replay;
	int found = 0;

	*tally = (struct profile_tally){};
	replay_start(&replay, file, NULL, "exporting", !strcmp(profile->output, "-"));
	while (!profile->out_errno && (found = replay_next(&replay, &record, why)) > 0) {
		perf_losses_note(&losses, &record);
		if (record.type == PERF_RECORD_SAMPLE)
			found = add_sample(profile, replay.maps, &record, tally, why);
		if (found < 0)
			break;
	}
	replay_release(&replay);
	tally->lost = perf_losses_total(&losses);
	return found < 0 ? -1 : 0;
}

bool profile_is_lost(const struct profile *profile)
{
	return profile->out_errno;
}

int profile_close(struct profile *profile, struct failure *why)
{
	int err = profile->out_errno;

	if (profile->out) {
		profile->format->finish(profile->state);
		if (fflush(profile->out) || ferror(profile->out))
			err = err ?: errno;
		if (profile->out != stdout && fclose(profile->out))
			err = err ?: errno;
	}
	if (err)
		failure_set(why, "cannot write %s: %s", profile->output, strerror(err));
	binary_close(&profile->binary);
	free(profile);
	return err ? -1 : 0;
}
