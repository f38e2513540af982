/* SPDX-License-Identifier: GPL-2.0 */
/* Merges the branch stacks that recordings hold of one binary into an optimiser's input. */
#ifndef PMU_USER_EXPORT_PROFILE_H
#define PMU_USER_EXPORT_PROFILE_H

#include "user/lib/perfdata/file.h"

struct profile;

/* What became of one recording. */
struct profile_tally {
	u64 samples;
	u64 stacks;		/* samples with a branch */
	u64 used;		/* stacks with a branch from or to the binary */
	u64 branches;		/* such branches */
	u64 of_other_build;	/* stacks that touch another file of the binary's name */
	u64 lost;		/* records */
	bool unverified;	/* only a name tells that it was this binary */
	bool filtered;		/* a used stack may lack branches */
};

/**
 * profile_new() - Start a profile.
 * @format: "bolt" or "profgen", in any case.
 * @binary: The program or library.
 * @output: A path, or "-". It is not touched until there is a sample to write.
 * @why: Receives the cause of a failure.
 *
 * Return: The profile, which keeps both paths; or NULL.
 */
struct profile *profile_new(const char *format, const char *binary, const char *output,
			    struct failure *why);

/**
 * profile_add() - Take in a recording.
 * @profile: The profile.
 * @file: A reader opened with PERF_FILE_ORDERED.
 * @tally: Receives the counts, also after a failure.
 * @why: Receives the cause of a failure.
 *
 * Return: 0, or -1 once all that could be used is taken.
 */
int profile_add(struct profile *profile, struct perf_file *file, struct profile_tally *tally,
		struct failure *why);

/* Whether the output has failed, so that more recordings are of no use. */
bool profile_is_lost(const struct profile *profile);

/* Completes the output and releases @profile. Returns 0, or -1 if the output failed. */
int profile_close(struct profile *profile, struct failure *why);

#endif /* PMU_USER_EXPORT_PROFILE_H */
