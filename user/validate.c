// SPDX-License-Identifier: GPL-2.0
/* pmu-user validate: checks a recording against its executables, or the loaded module. */
#include <argp.h>
#include <error.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "user/command.h"
#include "user/lib/event/parse.h"
#include "user/lib/judge/file.h"
#include "user/lib/judge/print.h"
#include "user/lib/util/libraries.h"
#include "user/lib/util/text.h"
#include "user/validate_module.h"

struct options {
	const char *path;
	const char *symfs;
	double min_checked;	/* negative if not given */
	bool json;
	bool trigger_given;
	enum pmu_ext_trigger trigger;
};

enum { OPTION_SYMFS = 0x100, OPTION_JSON, OPTION_MIN_CHECKED, OPTION_TRIGGER };

static const struct argp_option option_list[] = {
	{ NULL, 0, NULL, 0, "With a FILE:", 1 },
	{ "input", 'i', "FILE", 0, "Another way to give FILE", 0 },
	{ "symfs", OPTION_SYMFS, "DIR", 0, "Look for the recorded executables under DIR", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object, for scripts", 0 },
	{ "min-checked", OPTION_MIN_CHECKED, "PERCENT", 0,
	  "Exit with 4 if a smaller share of the checks could be made", 0 },
	{ NULL, 0, NULL, 0, "Without one:", 2 },
	{ "trigger", OPTION_TRIGGER, "NAME", 0,
	  "Pace every event by a hardware counter: cycles, instructions or branches", 0 },
	{}
};

static enum pmu_ext_trigger parse_trigger(const char *name, struct argp_state *state)
{
	for (unsigned int trigger = 0; trigger < PMU_EXT_NR_TRIGGERS; trigger++)
		if (!strcasecmp(name, event_term_value_name("trigger", trigger)))
			return trigger;
	argp_error(state, "no trigger '%s'; there are timer, cycles, instructions and branches",
		   TEXT(name));
	return PMU_EXT_TRIGGER_TIMER;
}

static double parse_percent(const char *text, struct argp_state *state)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
		argp_error(state, "--min-checked takes a percentage from 0 to 100, not '%s'",
			   TEXT(text));
	return percent;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;
	struct stat info;

	switch (key) {
	case OPTION_SYMFS:
		if (stat(arg, &info) || !S_ISDIR(info.st_mode))
			argp_failure(state, EXIT_BAD_INPUT, 0, "--symfs: %s is not a directory",
				     TEXT(arg));
		options->symfs = arg;
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	case OPTION_MIN_CHECKED:
		options->min_checked = parse_percent(arg, state);
		return 0;
	case OPTION_TRIGGER:
		options->trigger = parse_trigger(arg, state);
		options->trigger_given = true;
		return 0;
	case 'i':
	case ARGP_KEY_ARG:
		if (options->path)
			argp_error(state, "one FILE at a time");
		options->path = arg;
		return 0;
	case ARGP_KEY_END:
		if (options->path && options->trigger_given)
			argp_error(state, "--trigger checks the module, and takes no FILE");
		if (!options->path &&
		    (options->json || options->symfs || options->min_checked >= 0))
			argp_error(state, "--json, --symfs and --min-checked need a FILE");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_list,
	.parser = parse_option,
	.args_doc = "[FILE]",
	.doc = "Check any perf.data against its executables; - is standard input.\n"
	       "With no FILE, check the loaded module on a known workload, and print TAP.\n"
	       "\vExamples:\n"
	       "  pmu-user validate perf.data\n"
	       "  pmu-user validate --symfs sysroot --json from-server.data\n"
	       "  pmu-user validate\n"
	       "  sudo pmu-user validate --trigger branches\n\n"
	       "Exit status: 0 nothing is wrong, 1 something is, 2 bad usage or input,\n"
	       "4 nothing could be checked, or less than --min-checked.",
};

/* @damage is why the file could not be read to its end, or NULL. */
static int conclude(const struct options *options, const struct judge_report *report,
		    const char *damage)
{
	static const int codes[] = {
		[VERDICT_RIGHT] = EXIT_FINE,
		[VERDICT_WRONG] = EXIT_CHECK_FAILED,
		[VERDICT_UNCHECKED] = EXIT_NOTHING_CHECKED,
		[VERDICT_TOO_FEW] = EXIT_NOTHING_CHECKED,
	};

	if (options->json)
		text_json_line(judge_json(report, damage));
	else
		judge_print(report, damage);
	if (!damage)
		return codes[judge_verdict(report)];
	error(0, 0, "%s: %s", TEXT(options->path), damage);
	return EXIT_BAD_INPUT;
}

static int refuse_without(const char *library)
{
	error(0, 0, "checking" NEEDS_LIBRARY("%s"), library);
	return EXIT_BAD_INPUT;
}

static int validate_file(const struct options *options)
{
	struct judged_file judged;
	struct perf_file *file;
	struct failure why;
	bool damaged;
	int status;

	file = perf_file_open(options->path, PERF_FILE_ORDERED, &why);
	if (!file) {
		error(0, 0, "%s: %s", TEXT(options->path), why.text);
		return EXIT_BAD_INPUT;
	}
	damaged = judge_file(&judged, file, options->path, options->symfs, &why);
	if (perf_file_warning(file))
		error(0, 0, "warning: %s", perf_file_warning(file));
	if (kernel_text_problem(judged.kernel))
		error(0, 0, "warning: kernel code is not checked: %s",
		      kernel_text_problem(judged.kernel));
	judge_require(judged.judge, options->min_checked);
	if (judge_lacks(judged.judge))
		status = refuse_without(judge_lacks(judged.judge));
	else
		status = conclude(options, judge_report(judged.judge), damaged ? why.text : NULL);
	judge_file_release(&judged);
	perf_file_close(file);
	return status;
}

static int run_validate(int argc, char **argv)
{
	const char *lacked = disasm_lacks(perf_arch_named(NULL));
	struct options options = { .min_checked = -1 };

	argp_parse(&parser, argc, argv, 0, NULL, &options);
	if (options.path)
		return validate_file(&options);
	return lacked ? refuse_without(lacked) : validate_module(options.trigger);
}

static const struct command command = {
	.name = "validate",
	.summary = "Check a recording against its executables, or check the module",
	.run = run_validate,
};

REGISTER_COMMAND(command);
