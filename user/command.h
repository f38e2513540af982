/* SPDX-License-Identifier: GPL-2.0 */
/* What every pmu-user command shares. */
#ifndef PMU_USER_COMMAND_H
#define PMU_USER_COMMAND_H

#include <stdbool.h>

enum exit_code {
	EXIT_FINE		= 0,
	EXIT_CHECK_FAILED	= 1,
	EXIT_BAD_INPUT		= 2,
	EXIT_NOTHING_CHECKED	= 4,
};

/* The program was started under the name perf, as wrap has it. */
extern bool called_as_perf;

struct command {
	const char *name;
	const char *summary;
	/* argv[0] is "pmu-user NAME", ready for argp_parse(). */
	int (*run)(int argc, char **argv);
};

#define __command_entry	__attribute__((__used__, __section__("pmu_user_commands")))

/* A command lives in one file, and announces itself there. */
#define REGISTER_COMMAND(name) \
	static const struct command *const name##_entry __command_entry = &(name)

/* The linker marks both ends of the section that REGISTER_COMMAND() fills. */
extern const struct command *const commands[] __asm__("__start_pmu_user_commands");
extern const struct command *const commands_end[] __asm__("__stop_pmu_user_commands");

#endif /* PMU_USER_COMMAND_H */
