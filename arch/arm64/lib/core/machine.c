// SPDX-License-Identifier: GPL-2.0
#include "arch/arm64/lib/core/machine.h"

static void copy_vectors(struct engine *engine, const struct engine_vectors *from)
{
	bool sve = from->p && from->size <= A64_MAX_VECTOR;
	unsigned int size = sve ? from->size : ARM64_NEON_SIZE;

	engine->fpcr = from->fpcr;
	engine->sve_size = sve ? size : 0;
	if (!from->p && from->idle_size && from->idle_size <= A64_MAX_VECTOR) {
		engine->sve_size = from->idle_size;
		memset(engine->z, 0, sizeof(engine->z));
		memset(engine->p, 0, sizeof(engine->p));
	}
	for (size_t reg = 0; reg < ARM64_NR_VECTORS; reg++)
		memcpy(&engine->z[reg], from->z + reg * from->size, size);
	for (size_t reg = 0; sve && reg < ARM64_NR_PREDICATES; reg++) {
		engine->p[reg] = 0;
		memcpy(&engine->p[reg], from->p + reg * size / 8, size / 8);
	}
}

bool a64_need_vectors(struct engine *engine)
{
	struct engine_host *host = engine->memory.host;
	struct engine_vectors thread;

	if (!engine->vectors_asked) {
		engine->vectors_asked = true;
		engine->vectors_known = host->vector_state(host, &thread);
		if (engine->vectors_known)
			copy_vectors(engine, &thread);
	}
	return engine->vectors_known;
}
