// SPDX-License-Identifier: GPL-2.0
/* Any bytes: the decoder agrees with Zydis, and needs every byte that it counts. */
#include <assert.h>

#include "selftests/unit/engine/zydis_judge.h"
#include "selftests/lib/inspect.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	bool runs;
	unsigned int length = engine_length(bytes, size, &runs);

	assert(lengths_agree(zydis_length(bytes, size), length, runs));
	if (length) {
		assert(engine_length(bytes, length, &runs) == length);
		assert(!engine_length(bytes, length - 1, &runs));
		assert(x86_branch_classify(bytes, length - 1) == BRANCH_NONE);
	}
	return 0;
}
