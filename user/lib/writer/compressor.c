// SPDX-License-Identifier: GPL-2.0
#include <zstd.h>

#include "user/lib/util/must.h"
#include "user/lib/writer/compressor.h"

struct compressor {
	ZSTD_CCtx *zstd;
	int level;
	void (*put)(void *context, const struct perf_event_header *header);
	void *context;
	u64 bytes_in, bytes_out;
	size_t waiting;
	u8 input[COMPRESSOR_INPUT_SIZE];
	union perf_record_buffer output;
};

struct compressor *compressor_new(int level,
				  void (*put)(void *context, const struct perf_event_header *),
				  void *context)
{
	struct compressor *compressor = must(calloc(1, sizeof(*compressor)));

	compressor->zstd = must(ZSTD_createCCtx());
	compressor->level = level;
	compressor->put = put;
	compressor->context = context;
	return compressor;
}

/* Each is a whole zstd frame. It has no padding, which perf would take for the next frame. */
void compressor_flush(struct compressor *compressor)
{
	struct perf_event_header *header = &compressor->output.header;
	size_t size;

	if (!compressor->waiting)
		return;
	size = ZSTD_compressCCtx(compressor->zstd, &compressor->output.words[1],
				 sizeof(compressor->output) - sizeof(*header), compressor->input,
				 compressor->waiting, compressor->level);
	/* With room for the worst case, it can fail only for want of memory. */
	must(ZSTD_isError(size) ? NULL : header);
	*header = (struct perf_event_header){ PERF_RECORD_COMPRESSED, 0, sizeof(*header) + size };
	compressor->bytes_in += compressor->waiting;
	compressor->bytes_out += header->size;
	compressor->waiting = 0;
	compressor->put(compressor->context, header);
}

/* A record is split only if it must be, so that a file that is cut short ends with a whole one. */
void compressor_add(struct compressor *compressor, const struct perf_event_header *header)
{
	const u8 *bytes = (const u8 *)header;

	for (size_t left = header->size, size; left; left -= size, bytes += size) {
		size = MIN(left, sizeof(compressor->input));
		if (size > sizeof(compressor->input) - compressor->waiting)
			compressor_flush(compressor);
		memcpy(compressor->input + compressor->waiting, bytes, size);
		compressor->waiting += size;
	}
}

u32 compressor_ratio(const struct compressor *compressor)
{
	return (compressor->bytes_in + compressor->bytes_out / 2) / (compressor->bytes_out ?: 1);
}

void compressor_free(struct compressor *compressor)
{
	if (compressor)
		ZSTD_freeCCtx(compressor->zstd);
	free(compressor);
}
