/* SPDX-License-Identifier: GPL-2.0 */
/* Answers the calls that perf2bolt and llvm-profgen make to perf, where none is installed. */
#ifndef PMU_USER_EXPORT_STAND_IN_H
#define PMU_USER_EXPORT_STAND_IN_H

#include "user/lib/util/failure.h"

/**
 * export_stand_in() - Run "perf script" or "perf buildid-list", printing on standard output.
 * @argc: The number of words.
 * @argv: The subcommand and its options.
 * @why: Receives the cause of a failure, which perf2bolt must see on standard error.
 *
 * Return: 0, or -1; also for a subcommand, option or field that only the real perf has.
 */
int export_stand_in(int argc, char **argv, struct failure *why);

#endif /* PMU_USER_EXPORT_STAND_IN_H */
