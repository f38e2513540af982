# SPDX-License-Identifier: GPL-2.0
# Builds and installs pmu-user alone; it needs no kernel headers and no module.

ROOT := ..
include sources.mk

PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
# Where the objects and the program go.
O       = build$(CROSS_DIR)
PROGRAM = $(if $(filter build,$(O)),,$(O)/)pmu-user

ifneq ($(filter-out clean uninstall static,$(or $(MAKECMDGOALS),all)),)
include libraries.mk
endif

each     = $(foreach name,$(1),$($(name)-$(2)))
SRCS     = $(patsubst $(ROOT)/%,%,$(COMMAND_SRCS) $(USER_LIB_SRCS) $(PORTABLE_SRCS))
OBJS    := $(patsubst %.c,$(O)/%.o,$(filter-out $(call each,$(LEFT_OUT),sources),$(SRCS)))

$(PROGRAM): $(OBJS)
	$(CC) -Wl,--gc-sections $(LDFLAGS) -o $@ $(filter %.o,$^) \
		$(NEEDED_LDLIBS) $(call each,$(BUILT_IN),link)
	@$(foreach name,$(LEFT_OUT),echo '$@ is built without $($(name)-loss)' >&2;)

$(O)/%.o: $(ROOT)/%.c $(O)/left-out
	@mkdir -p $(@D)
	$(CC) $(USER_CPPFLAGS) $(LEFT_OUT:%=-DWITH_%=0) $(CPPFLAGS) $(USER_CFLAGS) \
		-ffunction-sections $(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

# Written only when it changes, so that a library that comes or goes rebuilds all.
$(O)/left-out: FORCE
	@mkdir -p $(@D)
	@echo $(LEFT_OUT) | cmp -s - $@ || echo $(LEFT_OUT) >$@

include lib/inprocess/preload/build.mk

static:
	$(MAKE) O=$(O)/static LDFLAGS='$(LDFLAGS) -static -s'

# Not every shell expands the tilde of PREFIX=~/.local. A relative path begins in FROM.
FROM = .
path = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
TOP  = $(if $(filter /%,$(firstword $(path))),,$(FROM)/)$(path)

BIN        = $(TOP)/bin/pmu-user
MAN        = $(TOP)/share/man/man1/pmu-user.1
COMPLETION = $(TOP)/share/bash-completion/completions/pmu-user
HEADERS    = $(TOP)/include/pmu_ext

install: $(PROGRAM)
	install -D -m 755 $(PROGRAM) "$(BIN)"
	install -D -m 644 pmu-user.1 "$(MAN)"
	install -D -m 644 pmu-user.bash "$(COMPLETION)"
	install -D -m 644 -t "$(HEADERS)" $(ROOT)/uapi/*.h

uninstall:
	$(RM) -r "$(BIN)" "$(MAN)" "$(COMPLETION)" "$(HEADERS)"

clean:
	$(RM) -r build pmu-user

.PHONY: static install uninstall clean FORCE

-include $(OBJS:.o=.d)
