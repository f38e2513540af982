/* SPDX-License-Identifier: GPL-2.0 */
/* What the recorders that need no module learn of an access from the samples before it. */
#ifndef PMU_USER_RECORD_ACCESS_H
#define PMU_USER_RECORD_ACCESS_H

#include "kmod/lib/sample.h"
#include "user/lib/record/emit.h"

/*
 * Marks a load whose line another thread of its process was last seen to store to, as HITM.
 * Returns false if the recording asks for another kind of access.
 */
bool record_access_admit(struct record_job *job, const struct emit_origin *origin,
			 struct sample *sample);

#endif /* PMU_USER_RECORD_ACCESS_H */
