// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/record.h"
#include "user/recorders.h"

const struct recorder_ops *const recorders[] = { &ptrace_recorder, NULL };
