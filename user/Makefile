# SPDX-License-Identifier: GPL-2.0
# Builds and installs pmu-user alone; it needs no kernel headers and no module.

ROOT := ..
include sources.mk

PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

OBJS := $(patsubst $(ROOT)/%.c,build/%.o,$(COMMAND_SRCS) $(USER_LIB_SRCS) $(PORTABLE_SRCS))

pmu-user: $(OBJS)
	$(CC) -Wl,--gc-sections $(LDFLAGS) -o $@ $^ $(USER_LDLIBS)

build/%.o: $(ROOT)/%.c
	@mkdir -p $(@D)
	$(CC) $(USER_CPPFLAGS) $(CPPFLAGS) $(USER_CFLAGS) -ffunction-sections $(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

BIN        := $(DESTDIR)$(PREFIX)/bin/pmu-user
MAN        := $(DESTDIR)$(PREFIX)/share/man/man1/pmu-user.1
COMPLETION := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/pmu-user

install: pmu-user
	install -D -m 755 pmu-user "$(BIN)"
	install -D -m 644 pmu-user.1 "$(MAN)"
	install -D -m 644 pmu-user.bash "$(COMPLETION)"

uninstall:
	$(RM) "$(BIN)" "$(MAN)" "$(COMPLETION)"

clean:
	$(RM) -r build pmu-user

.PHONY: install uninstall clean

-include $(OBJS:.o=.d)
