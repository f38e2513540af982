# SPDX-License-Identifier: GPL-2.0
# How user code is compiled, shared by pmu-user and the selftests. Needs ROOT.

PORTABLE_SRCS := $(wildcard $(addprefix $(ROOT)/,kmod/lib/*.c kmod/lib/*/*.c arch/x86/lib/*/*.c))
USER_LIB_SRCS := $(wildcard $(ROOT)/user/lib/*/*.c)
COMMAND_SRCS  := $(sort $(wildcard $(ROOT)/user/*.c))

USER_CPPFLAGS := -I$(ROOT) -D_GNU_SOURCE
USER_CFLAGS   := -std=gnu11 -fno-strict-aliasing -Wall -Wextra -Wshadow \
		 -Wmissing-prototypes -Wno-unused-parameter
USER_LDLIBS   := -Wl,--as-needed -lelf -lZydis -lipt -lopencsd_c_api -lzstd -lmnl -ljson-c -lm
