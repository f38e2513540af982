/* SPDX-License-Identifier: GPL-2.0 */
/* The recorder that preloads a library, which runs the engine from a signal handler. */
#ifndef PMU_USER_INPROCESS_RECORDER_H
#define PMU_USER_INPROCESS_RECORDER_H

#include "user/lib/record/recorder.h"

extern const struct recorder_ops inprocess_recorder;

#endif /* PMU_USER_INPROCESS_RECORDER_H */
