# SPDX-License-Identifier: GPL-2.0
# How user code is compiled, shared by pmu-user and the selftests. Needs ROOT.

# The folder of arch/ and of user/arch/ for a triplet.
arch_of = $(patsubst aarch64,arm64,$(patsubst x86_64,x86,$(firstword $(subst -, ,$(1)))))

ifeq ($(ARCH) $(call arch_of,$(MAKE_HOST)),arm64 x86)
CROSS_COMPILE ?= aarch64-linux-gnu-
endif
ifneq ($(CROSS_COMPILE),)
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif

USER_ARCH := $(call arch_of,$(shell $(CC) -dumpmachine))
# What is built for another machine has a folder of its own below build/.
CROSS_DIR := $(addprefix /,$(filter-out $(call arch_of,$(MAKE_HOST)),$(USER_ARCH)))

ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
ifeq ($(filter x86 arm64,$(USER_ARCH)),)
$(error pmu-user needs a compiler for x86-64 or arm64, which $(CC) is not)
endif
# A cross compiler with no libraries of its own borrows Debian's.
ifeq ($(CROSS_DIR)$(SYSROOT),/arm64)
ifeq ($(shell $(CC) -print-file-name=libelf.so),libelf.so)
SYSROOT := $(or $(shell $(ROOT)/selftests/setup/arm64-root), \
	   $(error $(CC) has no libelf, and Debian's could not be fetched; set SYSROOT))
endif
endif
ifneq ($(and $(CROSS_DIR),$(SYSROOT)),)
override CC := $(CC) --sysroot=$(SYSROOT)
endif
endif

PORTABLE_SRCS := $(wildcard $(addprefix $(ROOT)/,kmod/lib/*.c kmod/lib/*/*.c arch/$(USER_ARCH)/lib/*/*.c))
USER_LIB_SRCS := $(wildcard $(ROOT)/user/lib/*/*.c $(ROOT)/user/arch/$(USER_ARCH)/*.c)
COMMAND_SRCS  := $(sort $(wildcard $(ROOT)/user/*.c))

USER_CPPFLAGS := -I$(ROOT) -D_GNU_SOURCE
USER_CFLAGS   := -std=gnu11 -fno-strict-aliasing -Wall -Wextra -Wshadow \
		 -Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers
# A static libelf needs zlib, and glibc before 2.34 keeps threads and timers apart.
NEEDED_LDLIBS := -Wl,--as-needed -lelf -lz -lzstd -ljson-c -lm -lrt -pthread
USER_LDLIBS   := $(NEEDED_LDLIBS) -lZydis -lcapstone -lopencsd_c_api -lmnl \
		 $(if $(filter x86,$(USER_ARCH)),-lipt)
