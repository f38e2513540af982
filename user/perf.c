// SPDX-License-Identifier: GPL-2.0
/* pmu-user perf: takes perf's command line, and records where perf could not. */
#include <sys/stat.h>
#include <unistd.h>

#include "uapi/pmu_ext.h"
#include "user/command.h"
#include "user/lib/cmdline/real_perf.h"
#include "user/lib/event/sources.h"
#include "user/lib/export/stand_in.h"
#include "user/lib/util/child.h"
#include "user/lib/util/must.h"
#include "user/lib/util/text.h"
#include "user/recorders.h"
#include "user/recording.h"
#include "user/wrap.h"

#define RATE_SIZE	24

static const char help[] =
	"Usage: pmu-user perf SUBCOMMAND [ARG...]\n"
	"Stand in for perf. A record, mem record or c2c record that this machine's\n"
	"hardware cannot serve is served by the module, else without it, and one line\n"
	"says what took the place of what. All else goes to the real perf untouched;\n"
	"where there is none, the calls of perf2bolt and llvm-profgen are answered.\n\n"
	"Examples:\n"
	"  pmu-user perf record -b -e br_inst_retired.near_taken:uppp -- ./prog\n"
	"  pmu-user perf mem record -- ./prog\n\n"
	"'pmu-user record --help' lists the options, and 'pmu-user wrap' puts this\n"
	"command on a script's PATH.\n";

static int hand_over(char *real, char **argv)
{
	int err;

	argv[0] = real;
	execv(real, argv);
	err = errno;
	error(0, err, "cannot run %s", TEXT(real));
	return child_exec_status(err);
}

/* Passes over perf's own options, such as --no-pager. */
static char **find_subcommand(char **argv)
{
	static const char *const with_value[] = {
		"--buildid-dir", "--debug", "--debug-file", "--debugfs-dir",
	};

	for (argv++; *argv && **argv == '-' && argv[1]; argv++) {
		for (size_t i = 0; i < ARRAY_SIZE(with_value) && argv[1]; i++)
			argv += !strcmp(*argv, with_value[i]) && argv[2];
	}
	return argv;
}

/*
 * Without -o, perf writes to standard output if that is a pipe. One that the script has made is
 * meant for that. The one that wrap itself was given is a log.
 */
static bool writes_to_pipe(void)
{
	const char *log = getenv(WRAP_OUTPUT);
	struct stat st;

	return log && !fstat(STDOUT_FILENO, &st) && S_ISFIFO(st.st_mode) &&
	       st.st_ino != strtoull(log, NULL, 10);
}

static bool has_option(const struct record_line *line, int key)
{
	for (size_t i = 0; i < line->count; i++) {
		if (line->options[i].key == key)
			return true;
	}
	return false;
}

/* The line without our own options, and with the plan's events in the place of its own. */
static bool rewrite(struct record_line *to, const struct record_line *line,
		    const struct record_request *request, char rate[RATE_SIZE])
{
	const struct record_plan *plan = &request->plan;
	const struct perf_event_attr *first = &plan->events[0].spec.attr;

	/* perf sets up no trace on AMD, and would not see our groups. */
	if (plan->recorder || plan->has_pt)
		return false;
	for (size_t i = 0; i < plan->nr_events; i++) {
		const struct event_spec *spec = &plan->events[i].spec;

		if (plan->events[i].tracks_only)
			continue;
		if (plan->events[i].group || spec->attr.sample_period != first->sample_period)
			return false;
		record_line_add(to, 'e', spec->name);
	}
	snprintf(rate, RATE_SIZE, "%llu", first->sample_period);
	record_line_add(to, first->freq ? 'F' : 'c', rate);
	for (size_t i = 0; i < line->count; i++) {
		int key = line->options[i].key;

		if (key != 'e' && key != 'c' && key != 'F' && key != OPTION_PFM_EVENTS &&
		    key != OPTION_RECORDER)
			record_line_add(to, key, line->options[i].value);
	}
	if (!has_option(line, 'o'))
		record_line_add(to, 'o', request->options.output.path);
	to->command = line->command;
	return true;
}

/* The module's events are perf's to open too, so an option of perf's own need not be refused. */
static int serve_with_perf(char *real, const struct record_line *line,
			   const struct record_request *request)
{
	const char *const prefix[] = { real, "record", NULL };
	struct record_line rewritten = {};
	char rate[RATE_SIZE], **words;
	int status;

	if (rewrite(&rewritten, line, request, rate)) {
		words = record_line_words(&rewritten, prefix);
		recording_announce(request);
		status = hand_over(real, words);
		words_free(words);
	} else {
		status = recording_refuse(line, request);
	}
	record_line_release(&rewritten);
	return status;
}

/* Returns -1 if the line is the real perf's, as it stands. */
static int serve(char *real, struct record_line *line, char **argv)
{
	const char *recorder = getenv(WRAP_RECORDER);
	struct record_request *request;
	int status;

	line->as_perf = true;
	line->terms = getenv(WRAP_TERMS);
	if (recorder && strcmp(recorder, "auto") != 0 &&
	    (has_option(line, 'b') || has_option(line, 'j') || *line->memory_events))
		record_line_add(line, OPTION_RECORDER, recorder);
	if (!has_option(line, 'o') && writes_to_pipe())
		record_line_add(line, 'o', "-");
	request = record_request_new(line, recorders);
	if (real && !request->plan.beyond_perf && !has_option(line, OPTION_RECORDER))
		status = -1;
	else if (real && request->verdict == REQUEST_FOR_PERF)
		status = serve_with_perf(real, line, request);
	else
		status = recording_run(line, request, argv);
	record_request_free(request);
	return status;
}

/* @words begins with record, mem or c2c. Returns -1 if they are not for us. */
static int record(char *real, char **words, char **argv)
{
	enum line_dialect dialect = !strcmp(*words, "mem") ? LINE_MEM :
				    !strcmp(*words, "c2c") ? LINE_C2C : LINE_RECORD;
	struct record_line line = {};
	char *subcommand = *words;
	int status = -1;
	bool parsed;

	if (real && dialect != LINE_RECORD && source_perf_memory_event())
		return -1;
	*words = argv[0];
	/* What we cannot read, the real perf may. */
	parsed = record_line_parse(&line, dialect, words, real);
	*words = subcommand;
	if (parsed)
		status = serve(real, &line, argv);
	record_line_release(&line);
	return status;
}

static bool is_one_of(const char *word, const char *const *words)
{
	while (*words && strcmp(word, *words) != 0)
		words++;
	return *words;
}

#define IS_ONE_OF(word, ...)	is_one_of(word, (const char *const[]){ __VA_ARGS__, NULL })

static int answer_alone(int argc, char **argv)
{
	struct failure why;

	if (!*argv || IS_ONE_OF(*argv, "help", "--help", "-h")) {
		fputs(help, argc ? stdout : stderr);
		return argc ? EXIT_FINE : EXIT_BAD_INPUT;
	}
	if (IS_ONE_OF(*argv, "version", "--version", "-v")) {
		puts("perf stand-in of pmu-user " PMU_EXT_VERSION);
		return EXIT_FINE;
	}
	if (!export_stand_in(argc, argv, &why))
		return EXIT_FINE;
	error(0, 0, "%s", why.text);
	return EXIT_BAD_INPUT;
}

static int run_perf(int argc, char **argv)
{
	char path[PATH_MAX], *real = real_perf_find(path) ? path : NULL;
	char **words = find_subcommand(argv);
	int status = -1;

	if (!called_as_perf && argc <= 2 && (argc < 2 || IS_ONE_OF(argv[1], "--help", "-h")))
		real = NULL;
	if (*words && IS_ONE_OF(*words, "record", "mem", "c2c"))
		status = record(real, words, argv);
	if (status >= 0)
		return status;
	return real ? hand_over(real, argv) : answer_alone(argc - (int)(words - argv), words);
}

static const struct command perf_command = {
	.name = "perf",
	.summary = "Stand in for perf, and record where its hardware is missing",
	.run = run_perf,
};

REGISTER_COMMAND(perf_command);
