// SPDX-License-Identifier: GPL-2.0
/* pmu-user: picks the command to run. */
#include <argp.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "uapi/pmu_ext.h"
#include "user/command.h"
#include "user/lib/util/libraries.h"

bool called_as_perf;

static void print_version(FILE *out, struct argp_state *unused)
{
	fputs("pmu-user " PMU_EXT_VERSION "\n", out);
	fprintf(out, "Built in: libelf zstd json-c%s%s%s%s%s\n", WITH_zydis ? " Zydis" : "",
		WITH_capstone ? " Capstone" : "", WITH_libipt ? " libipt" : "",
		WITH_opencsd ? " OpenCSD" : "", WITH_libmnl ? " libmnl" : "");
}

static void print_usage(FILE *out)
{
	fputs("Usage: pmu-user COMMAND [OPTION...]\n"
	      "Branch stacks and data addresses on any x86-64 or arm64 machine, and processor\n"
	      "trace on x86-64.\n\n"
	      "Commands:\n", out);
	for (const struct command *const *entry = commands; entry < commands_end; entry++)
		fprintf(out, "  %-10s %s\n", (*entry)->name, (*entry)->summary);
	fputs("\nExamples:\n"
	      "  pmu-user status\n"
	      "  pmu-user wrap -- ./build-with-bolt.sh\n"
	      "  pmu-user record -b -- gzip -k big.tar\n"
	      "  pmu-user validate perf.data\n\n"
	      "Exit status: 0 fine, 1 a check failed, 2 bad usage or input,\n"
	      "4 nothing could be checked. See also 'pmu-user COMMAND --help'.\n", out);
}

static int dispatch(int argc, char **argv)
{
	static char title[32];

	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
		print_usage(stdout);
		return EXIT_FINE;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		print_version(stdout, NULL);
		return EXIT_FINE;
	}
	for (const struct command *const *entry = commands; entry < commands_end; entry++) {
		if (strcmp(argv[0], (*entry)->name) != 0)
			continue;
		snprintf(title, sizeof(title), "pmu-user %s", argv[0]);
		program_invocation_name = title;
		program_invocation_short_name = title;
		argv[0] = title;
		return (*entry)->run(argc, argv);
	}
	error(0, 0, "no command '%s'; 'pmu-user --help' lists them", argv[0]);
	return EXIT_BAD_INPUT;
}

/* Otherwise a recording could take the place of a closed stream, and get our messages. */
static void fill_closed_streams(void)
{
	int fd;

	do {
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

int main(int argc, char **argv)
{
	int status;

	fill_closed_streams();
	program_invocation_name = program_invocation_short_name;
	argp_program_version_hook = print_version;
	argp_err_exit_status = EXIT_BAD_INPUT;
	called_as_perf = !strcmp(program_invocation_short_name, "perf");
	if (called_as_perf) {
		argv[0] = "perf";
	} else if (argc < 2) {
		print_usage(stderr);
		return EXIT_BAD_INPUT;
	}
	status = called_as_perf ? dispatch(argc, argv) : dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout)) {
		error(0, errno, "cannot write to standard output");
		return EXIT_BAD_INPUT;
	}
	return status;
}
