// SPDX-License-Identifier: GPL-2.0
#include "user/lib/inprocess/recorder.h"
#include "user/lib/ptrace/record.h"
#include "user/recorders.h"

const struct recorder_ops *const recorders[] = { &inprocess_recorder, &ptrace_recorder, NULL };
