/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the writer: packs records into the COMPRESSED records of perf record -z. */
#ifndef PMU_USER_WRITER_COMPRESSOR_H
#define PMU_USER_WRITER_COMPRESSOR_H

#include "user/lib/perfdata/compose.h"

/* The most that one of those holds. Even if it does not shrink, it fits into a record. */
#define COMPRESSOR_INPUT_SIZE	(60 << 10)

struct compressor;

/* @put gets each COMPRESSED record. */
struct compressor *compressor_new(int level,
				  void (*put)(void *context, const struct perf_event_header *),
				  void *context);

void compressor_add(struct compressor *compressor, const struct perf_event_header *header);

/* Passes on all that was added. */
void compressor_flush(struct compressor *compressor);

/* Bytes in for each byte out, rounded; 0 before the first record. */
u32 compressor_ratio(const struct compressor *compressor);

void compressor_free(struct compressor *compressor);

#endif /* PMU_USER_WRITER_COMPRESSOR_H */
