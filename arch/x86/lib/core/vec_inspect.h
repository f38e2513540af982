/* SPDX-License-Identifier: GPL-2.0 */
#include "selftests/lib/inspect.h"
