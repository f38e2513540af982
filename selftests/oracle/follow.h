/* SPDX-License-Identifier: GPL-2.0 */
/* Following the code that a tick interrupted, once it runs again. */
#ifndef PMU_EXT_ORACLE_FOLLOW_H
#define PMU_EXT_ORACLE_FOLLOW_H

#include <stdio.h>

#include "selftests/oracle/history.h"

/**
 * follow_start() - Begin, just before a window would run.
 * @output: Receives a line of JSON when it ends.
 * @tick: The interrupt.
 * @interrupted: The context to follow.
 * @entered: The moment at which the interrupt began.
 */
void follow_start(FILE *output, const struct actor *tick, u32 interrupted, u32 entered);

/* The tick in this context has given its CPU's sample of that number. */
void follow_sampled(u32 context, long sample);

bool follow_any(void);
bool follow_has(u32 context);

/* Call these before an instruction, and after each word that it loads or stores. */
void follow_step(const struct actor *actor, unsigned int length);
void follow_access(const struct actor *actor, size_t word, u64 mask, bool store);

/* Ends what follows a context, or with 0 everything. */
void follow_end(u32 context, const char *reason);

#endif /* PMU_EXT_ORACLE_FOLLOW_H */
