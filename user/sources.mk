# SPDX-License-Identifier: GPL-2.0
# How user code is compiled, shared by pmu-user and the selftests. Needs ROOT.

# The folders of arch/ and user/arch/ for the machine that $(CC) compiles for.
USER_ARCH := $(patsubst aarch64,arm64,$(patsubst x86_64,x86,$(firstword \
	     $(subst -, ,$(shell $(CC) -dumpmachine)))))

PORTABLE_SRCS := $(wildcard $(addprefix $(ROOT)/,kmod/lib/*.c kmod/lib/*/*.c arch/$(USER_ARCH)/lib/*/*.c))
USER_LIB_SRCS := $(wildcard $(ROOT)/user/lib/*/*.c $(ROOT)/user/arch/$(USER_ARCH)/*.c)
COMMAND_SRCS  := $(sort $(wildcard $(ROOT)/user/*.c))

USER_CPPFLAGS := -I$(ROOT) -D_GNU_SOURCE
USER_CFLAGS   := -std=gnu11 -fno-strict-aliasing -Wall -Wextra -Wshadow \
		 -Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers
# A static libelf needs zlib, and glibc before 2.34 keeps threads and timers apart.
NEEDED_LDLIBS := -Wl,--as-needed -lelf -lz -lzstd -ljson-c -lm -lrt -pthread
USER_LDLIBS   := $(NEEDED_LDLIBS) -lZydis -lipt -lopencsd_c_api -lmnl
