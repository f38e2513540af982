/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The perf.data writer. It writes what perf 6.1 reads.
 *
 * Open it, add every event, write records, and close it. The first error
 * sticks: later calls do nothing and return -1 too, and perf_writer_close()
 * gives the cause. So a caller need only check often enough to stop early.
 */
#ifndef PMU_USER_WRITER_WRITER_H
#define PMU_USER_WRITER_WRITER_H

#include <sys/uio.h>

#include "user/lib/util/failure.h"
#include "user/lib/perfdata/record.h"

/* Only closing waits for a pipe's reader. Once it is this far behind, samples are dropped. */
#define PERF_WRITER_BACKLOG_MIB	32

struct perf_writer;

struct perf_writer_options {
	int compression;	/* zstd's level, or 0 */
	bool no_build_ids;	/* in the table */
	bool build_ids_in_maps;
	const char *recorder;	/* one without the module, to name beside the version */
};

struct perf_writer_totals {
	u64 bytes;
	u64 samples;
	u64 lost;		/* records that the kernel had no room for */
	u64 aux_bytes;
	u64 aux_truncated;	/* times that an AUX ring was full */
	u64 dropped, aux_dropped;	/* samples and bytes of trace, while the reader lagged */
};

/**
 * perf_writer_open() - Start a recording.
 * @path: The file, created with mode 0600; one that holds data is kept as
 *        PATH.old, from the first round on. "-" (standard output) and a FIFO get pipe mode.
 * @cmdline: The NULL-terminated command line to note in the file, or NULL.
 * @why: Receives the cause of a failure.
 *
 * Return: The writer, or NULL.
 */
struct perf_writer *perf_writer_open(const char *path, char *const *cmdline, struct failure *why);

/* Before any record is written. The default is all zeros. */
void perf_writer_configure(struct perf_writer *writer, const struct perf_writer_options *options);

/**
 * perf_writer_add_event() - Declare an event, before any record is written.
 * @writer: The writer.
 * @attr: The event. With several, each needs PERF_SAMPLE_IDENTIFIER.
 * @name: Its name, such as "cpu-clock:u".
 * @ids: The ids that its records carry; a lone event needs none.
 * @nr_ids: How many.
 *
 * Return: 0 or -1.
 */
int perf_writer_add_event(struct perf_writer *writer, const struct perf_event_attr *attr,
			  const char *name, const u64 *ids, size_t nr_ids);

/* Puts the last event into the group of the one before it, which may so become a leader. */
void perf_writer_join_group(struct perf_writer *writer);

/**
 * perf_writer_record() - Write a finished record, as it came from a ring.
 * @writer: The writer. It notes the build id of each file that is mapped as code.
 * @header: The record, aligned to 8.
 *
 * Return: 0 or -1.
 */
int perf_writer_record(struct perf_writer *writer, const struct perf_event_header *header);

/**
 * perf_writer_compose() - Write a record from its fields.
 * @writer: The writer.
 * @attr: The event, which says what a sample or a sample_id holds.
 * @record: As for perf_record_compose(), but not AUXTRACE.
 *
 * Return: 0 or -1.
 */
int perf_writer_compose(struct perf_writer *writer, const struct perf_event_attr *attr,
			const struct perf_record *record);

/* Enters a mapping's file in the table of build ids, as writing its record would. */
void perf_writer_list_file(struct perf_writer *writer, const struct perf_mmap *map);

/**
 * perf_writer_amend() - Write over an earlier record. A pipe keeps what it was given.
 * @writer: The writer.
 * @end: perf_writer_totals()->bytes just after that record was written.
 * @record: One of perf's own types, of the same size as the earlier one.
 *
 * Return: 0 or -1.
 */
int perf_writer_amend(struct perf_writer *writer, u64 end, const struct perf_record *record);

/**
 * perf_writer_auxtrace() - Write an AUXTRACE record and its trace.
 * @writer: The writer.
 * @auxtrace: The record; its size is worked out here, with padding to 8.
 * @pieces: The trace.
 * @nr_pieces: How many; two where a ring wraps.
 *
 * Return: 0 or -1.
 */
int perf_writer_auxtrace(struct perf_writer *writer, const struct perf_auxtrace *auxtrace,
			 const struct iovec *pieces, size_t nr_pieces);

/**
 * perf_writer_round() - End a round, and flush.
 * @writer: The writer. No later record may be older than one from before the
 *          previous round's end. Readers need rounds to sort in bounded memory.
 *
 * Should the process be killed, the file is valid up to here, without features.
 *
 * Return: 0 or -1.
 */
int perf_writer_round(struct perf_writer *writer);

/**
 * perf_writer_totals() - What has been written so far.
 * @writer: The writer.
 *
 * Return: Counts that live as long as the writer.
 */
const struct perf_writer_totals *perf_writer_totals(const struct perf_writer *writer);

/**
 * perf_writer_close() - Write the features and the header, and release the writer.
 * @writer: The writer. After a full disk, the file keeps the whole records that fitted.
 * @why: Receives the cause of the first failure.
 *
 * Return: 0 or -1.
 */
int perf_writer_close(struct perf_writer *writer, struct failure *why);

/**
 * perf_writer_discard() - Give up a recording that never began, and leave no trace of it.
 * @writer: The writer, which is released.
 */
void perf_writer_discard(struct perf_writer *writer);

#endif /* PMU_USER_WRITER_WRITER_H */
