/* SPDX-License-Identifier: GPL-2.0 */
/* A line of perf record, cut into options that can be read, changed and printed again. */
#ifndef PMU_USER_CMDLINE_LINE_H
#define PMU_USER_CMDLINE_LINE_H

#include "kmod/lib/portable.h"

/* An option with a letter has that for its key. */
enum line_key {
	OPTION_NO_MODULE = 256, OPTION_RECORDER, OPTION_PFM_EVENTS, OPTION_STRICT_FREQ,
	OPTION_ALL_USER, OPTION_ALL_KERNEL,
	OPTION_USER_REGS, OPTION_CALL_GRAPH, OPTION_USER_CALLCHAINS, OPTION_KERNEL_CALLCHAINS,
	OPTION_PHYS_DATA, OPTION_DATA_PAGE_SIZE, OPTION_CODE_PAGE_SIZE, OPTION_SAMPLE_CPU,
	OPTION_SAMPLE_IDENTIFIER, OPTION_PER_THREAD, OPTION_INHERIT, OPTION_SWITCH_EVENTS,
	OPTION_BUILDID_ALL, OPTION_BUILDID_MMAP, OPTION_MAX_SIZE, OPTION_SWITCH_OUTPUT,
	OPTION_SWITCH_MAX_FILES, OPTION_TIMESTAMP_FILENAME, OPTION_DRY_RUN,
	OPTION_MEM_LATENCY,
	/* From here on, options that would change nothing in our recording. */
	OPTIONS_NEEDLESS = 0x1000,
	/* From here on, options that perf alone can honour. */
	OPTIONS_OF_PERF = 0x2000,
};

enum line_dialect {
	LINE_RECORD,
	LINE_MEM,	/* what follows "perf mem", with "record" among it */
	LINE_C2C,
};

struct line_option {
	int key;
	const char *value;	/* or NULL */
};

/* Whatever the dialect was, these are options of perf record. */
struct record_line {
	struct line_option *options;
	size_t count;
	char **command;		/* or NULL */
	bool as_perf;		/* it was written for perf itself */
	const char *terms;	/* for ext_lbr in the place of its events; NULL for the default */
	char memory_events[96];
};

/**
 * record_line_parse() - Cut a line into options. Their values are not looked at.
 * @line: Zeroed; receives them. They point into @argv, which is left as it is.
 * @dialect: Whose line it is.
 * @argv: The name for messages, then the arguments, up to a NULL.
 * @silent: Otherwise the program ends after --help, or with status 2 after an error.
 *
 * Return: Whether it is such a line. It needs record_line_release() either way.
 */
bool record_line_parse(struct record_line *line, enum line_dialect dialect, char **argv,
		       bool silent);

void record_line_add(struct record_line *line, int key, const char *value);

bool line_option_is_perfs(int key);

/* The option's long name, without the dashes, or NULL. */
const char *line_option_name(int key);

/* The words of the line after @prefix's, up to a NULL; for words_free(). */
char **record_line_words(const struct record_line *line, const char *const *prefix);

void words_free(char **words);

void record_line_release(struct record_line *line);

#endif /* PMU_USER_CMDLINE_LINE_H */
