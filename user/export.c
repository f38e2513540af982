// SPDX-License-Identifier: GPL-2.0
/* pmu-user export: writes what perf2bolt and llvm-profgen read, with no perf installed. */
#include <argp.h>
#include <error.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/command.h"
#include "user/lib/export/profile.h"
#include "user/lib/util/array.h"
#include "user/lib/util/text.h"

enum { OPTION_FORMAT = 256, OPTION_BINARY };

struct export {
	const char *format, *binary, *output;
	const char **inputs;
	size_t nr_inputs;
	bool quiet;
	struct profile_tally total;
};

static const struct argp_option options[] = {
	{ "format", OPTION_FORMAT, "NAME", 0,
	  "bolt, for perf2bolt -pa; or profgen, for llvm-profgen --perfscript", 0 },
	{ "binary", OPTION_BINARY, "EXE", 0, "The program, library or vmlinux to profile", 0 },
	{ "output", 'o', "OUT", 0, "Write to OUT; - is standard output", 0 },
	{ "input", 'i', "FILE", 0, "Another way to give a FILE", 0 },
	{ "quiet", 'q', NULL, 0, "Print only warnings and errors", 0 },
	{}
};

static void add_input(struct export *export, const char *path)
{
	export->inputs = array_grow(export->inputs, export->nr_inputs, sizeof(char *));
	export->inputs[export->nr_inputs++] = path;
}

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat info;

	return S_ISREG(other->st_mode) &&
	       !(strcmp(path, "-") ? stat(path, &info) : fstat(STDIN_FILENO, &info)) &&
	       info.st_dev == other->st_dev && info.st_ino == other->st_ino;
}

static void check_files(struct export *export, struct argp_state *state)
{
	struct stat output = {};

	if (strcmp(export->output, "-") != 0)
		stat(export->output, &output);
	if (is_same_file(export->binary, &output))
		argp_error(state, "the output would overwrite %s", TEXT(export->binary));
	for (size_t i = 0; i < export->nr_inputs; i++) {
		const char *path = export->inputs[i];

		if (is_same_file(path, &output))
			argp_error(state, "the output would overwrite %s", TEXT(path));
		if (strcmp(path, "-") != 0 && access(path, R_OK))
			argp_failure(state, EXIT_BAD_INPUT, errno, "%s", TEXT(path));
	}
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct export *export = state->input;

	switch (key) {
	case OPTION_FORMAT:
		export->format = arg;
		return 0;
	case OPTION_BINARY:
		export->binary = arg;
		return 0;
	case 'o':
		export->output = arg;
		return 0;
	case 'q':
		export->quiet = true;
		return 0;
	case 'i':
	case ARGP_KEY_ARG:
		add_input(export, arg);
		return 0;
	case ARGP_KEY_END:
		if (!export->nr_inputs)
			add_input(export, "perf.data");
		if (export->format && export->binary && export->output)
			check_files(export, state);
		else
			argp_error(state, "--format, --binary and -o are needed");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[FILE...]",
	.doc = "Merge the branch stacks that recordings hold of one program or library\n"
	       "into the input of perf2bolt or llvm-profgen, which then need no perf.\n"
	       "FILE is perf.data by default, and - is standard input.\vExamples:\n"
	       "  pmu-user export --format bolt --binary prog -o prog.agg\n"
	       "  perf2bolt prog -pa -p prog.agg -o prog.fdata\n\n"
	       "  pmu-user export --format profgen --binary prog -o prog.script run*.data\n"
	       "  llvm-profgen --binary=prog --perfscript=prog.script --output=prog.prof\n\n"
	       "Exit status: 0 fine; 2 bad usage, no branch in EXE, or a damaged file, whose\n"
	       "readable part is exported.",
};

static void warn_of(const struct export *export, const char *path,
		    const struct profile_tally *tally)
{
	const char *binary = TEXT(export->binary);

	if (tally->of_other_build)
		error(0, 0, "%s: warning: left out %llu samples of another build of %s", path,
		      tally->of_other_build, binary);
	else if (!tally->stacks)
		error(0, 0, "%s: warning: none of its %llu samples has branches; record with -b",
		      path, tally->samples);
	else if (!tally->used)
		error(0, 0, "%s: warning: none of its %llu branch stacks is in %s", path,
		      tally->stacks, binary);
	if (tally->unverified)
		error(0, 0, "%s: warning: it has no build id for %s, so only the name was matched",
		      path, binary);
	if (tally->filtered)
		error(0, 0,
		      "%s: warning: its filter hides branches, so it cannot tell which code ran; record with -b",
		      path);
	if (tally->lost)
		error(0, 0, "%s: warning: %llu records were lost while recording", path,
		      tally->lost);
}

/* Returns whether all of the recording could be read. */
static bool add_recording(struct export *export, struct profile *profile, const char *path)
{
	struct profile_tally tally = {};
	struct failure why;
	struct perf_file *file = perf_file_open(path, PERF_FILE_ORDERED, &why);
	bool whole = file && !profile_add(profile, file, &tally, &why);

	if (file && perf_file_warning(file))
		error(0, 0, "%s: warning: %s", TEXT(path), perf_file_warning(file));
	if ((whole || tally.used) && !profile_is_lost(profile))
		warn_of(export, TEXT(path), &tally);
	if (!whole)
		error(0, 0, "%s: %s", TEXT(path), why.text);
	perf_file_close(file);
	export->total.samples += tally.samples;
	export->total.used += tally.used;
	export->total.branches += tally.branches;
	return whole;
}

static int export_all(struct export *export)
{
	const struct profile_tally *total = &export->total;
	struct profile *profile;
	struct failure why;
	bool whole = true;

	profile = profile_new(export->format, export->binary, export->output, &why);
	for (size_t i = 0; profile && !profile_is_lost(profile) && i < export->nr_inputs; i++)
		whole &= add_recording(export, profile, export->inputs[i]);
	if (!profile || profile_close(profile, &why)) {
		error(0, 0, "%s", why.text);
		return EXIT_BAD_INPUT;
	}
	if (!total->used)
		error(0, 0, "found no branch in %s, so nothing was written", TEXT(export->binary));
	else if (!export->quiet)
		error(0, 0, "wrote %s: %llu branches in %s, from %llu of %llu samples",
		      TEXT(export->output), total->branches, TEXT(export->binary), total->used,
		      total->samples);
	return whole && total->used ? EXIT_FINE : EXIT_BAD_INPUT;
}

static int run_export(int argc, char **argv)
{
	struct export export = {};
	int status;

	argp_parse(&argp, argc, argv, 0, NULL, &export);
	status = export_all(&export);
	free(export.inputs);
	return status;
}

static const struct command export_command = {
	.name = "export",
	.summary = "Write a recording's branches for BOLT or llvm-profgen, with no perf",
	.run = run_export,
};

REGISTER_COMMAND(export_command);
