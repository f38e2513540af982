# SPDX-License-Identifier: GPL-2.0
# Builds the test programs into build/; ./run builds and runs tests.
#
#   make                  everything
#   make FOLDER/NAME      the program of FOLDER/NAME.c, as in unit/engine/decode_test
#   make ARCH=arm64 ...   the same for an arm64 guest, into build/arm64/
#
# A folder's own rules go in FOLDER/NAME.mk. These may add to PROGRAMS, which script
# tests rely on, and set CFLAGS or LDLIBS for one target.

ROOT  := $(realpath ..)
include $(ROOT)/user/sources.mk
BUILD := $(ROOT)/selftests/build$(CROSS_DIR)

MAKEFLAGS += --no-builtin-rules --no-print-directory
PMU_USER  := $(ROOT)/user$(if $(CROSS_DIR),/build$(CROSS_DIR))/pmu-user
CLANG     ?= clang-19
WERROR    ?= -Werror
CFLAGS    ?= -O2 -g
SANITIZE  := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
Q         := $(if $(V),,@)

sources  = $(wildcard $(ROOT)/selftests/$(1))
programs = $(patsubst $(ROOT)/selftests/%.c,$(BUILD)/%,$(call sources,$(1)))
nested   = $(call sources,$(1)/$(2)) $(call sources,$(1)/*/$(2))
tests    = $(filter %_test %_long,$(call programs,$(1)/*.c) $(call programs,$(1)/*/*.c))
helpers  = $(filter-out %_test.c %_long.c,$(call nested,$(1),*.c))
# $(call objects,FLAVOUR,SOURCES), where the flavour is plain, asan or fuzz
objects  = $(patsubst $(ROOT)/%.c,$(BUILD)/obj/$(1)/%.o,$(2))

LIB_SRCS   := $(USER_LIB_SRCS) $(PORTABLE_SRCS)
ifneq ($(USER_ARCH),x86)
# Debian has libipt for x86 alone.
LIB_SRCS   := $(filter-out $(ROOT)/user/lib/trace/pt_% $(ROOT)/user/lib/selfcheck/pt_%,$(LIB_SRCS))
endif
UNIT_TESTS := $(call tests,unit)
ABI_TESTS  := $(call tests,abi)
WORKLOADS  := $(call programs,workloads/*.c)
X86_TOOLS  := %/filter-check %/lockstep %/step-after-ticks
TOOLS      := $(filter-out $(if $(filter x86,$(USER_ARCH)),,$(X86_TOOLS)),$(call programs,tools/*.c))
BENCHES    := $(call programs,bench/*.c)
FUZZERS    := $(call programs,fuzz/*_fuzz.c)
PROGRAMS   := $(PMU_USER) $(WORKLOADS) $(TOOLS)

COMPILE = $(USER_CPPFLAGS) -isystem $(BUILD)/harness $(CPPFLAGS) $(USER_CFLAGS) $(WERROR) \
	  $(CFLAGS) -pthread -MMD -MP -MT $@
LINK    = $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) $(filter %.a,$^) $(USER_LDLIBS) $(LDLIBS)
announce = @mkdir -p $(@D); printf '  %-7s %s\n' $(1) $(@:$(BUILD)/%=%)

all:

-include $(call nested,*,*.mk)

all: programs $(UNIT_TESTS) $(ABI_TESTS) $(BENCHES) $(FUZZERS)
programs: $(PROGRAMS)

SHORT_NAMES := $(patsubst $(BUILD)/%,%,$(filter $(BUILD)/%,$(sort \
	$(PROGRAMS) $(UNIT_TESTS) $(ABI_TESTS) $(BENCHES) $(FUZZERS))))
$(SHORT_NAMES): %: $(BUILD)/%

$(BUILD)/harness/kselftest_harness.h:
	$(Q)mkdir -p $(BUILD) && tools=$$(setup/linux-tools) && ln -sfn "$$tools" $(@D)
HARNESS := $(BUILD)/harness/kselftest_harness.h

$(PMU_USER): FORCE
	$(Q)$(MAKE) $(if $(V),,-s) -C $(ROOT)/user CFLAGS='-O2 -g $(WERROR)'

# The harness's fixtures are global functions with no prototype.
$(BUILD)/obj/%_test.o: USER_CFLAGS += -Wno-missing-prototypes
$(BUILD)/obj/%_long.o: USER_CFLAGS += -Wno-missing-prototypes

$(BUILD)/obj/plain/%.o: $(ROOT)/%.c | $(HARNESS)
	$(call announce,CC)
	$(Q)$(CC) $(COMPILE) -c -o $@ $<

$(BUILD)/obj/asan/%.o: $(ROOT)/%.c | $(HARNESS)
	$(call announce,CC)
	$(Q)$(CC) $(COMPILE) $(SANITIZE) -c -o $@ $<

$(BUILD)/obj/fuzz/%.o: $(ROOT)/%.c
	$(call announce,CC)
	$(Q)$(CLANG) $(COMPILE) $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

$(BUILD)/libasan.a: $(call objects,asan,$(call helpers,unit) $(LIB_SRCS))
$(BUILD)/libfuzz.a: $(call objects,fuzz,$(LIB_SRCS))
$(BUILD)/libabi.a: $(call objects,plain,$(call helpers,abi))
$(BUILD)/libasan.a $(BUILD)/libfuzz.a $(BUILD)/libabi.a:
	$(Q)mkdir -p $(@D) && $(RM) $@ && $(AR) qcs $@ $^

# The very objects that pmu-user is made of.
$(BUILD)/libuser.a: $(PMU_USER)
	$(Q)mkdir -p $(@D) && $(RM) $@ && \
		$(AR) qcs $@ $(LIB_SRCS:$(ROOT)/%.c=$(ROOT)/user/build$(CROSS_DIR)/%.o)

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/asan/selftests/%.o $(BUILD)/libasan.a
	$(call announce,LD)
	$(Q)$(CC) $(SANITIZE) $(LINK)

$(ABI_TESTS): $(BUILD)/%: $(BUILD)/obj/plain/selftests/%.o $(BUILD)/libabi.a
	$(call announce,LD)
	$(Q)$(CC) $(LINK)

$(TOOLS) $(BENCHES): $(BUILD)/%: $(BUILD)/obj/plain/selftests/%.o $(BUILD)/libuser.a
	$(call announce,LD)
	$(Q)$(CC) $(LINK)

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/fuzz/selftests/%.o $(BUILD)/libfuzz.a
	$(call announce,LD)
	$(Q)$(CLANG) $(SANITIZE) -fsanitize=fuzzer $(LINK)

$(BUILD)/workloads/%: $(ROOT)/selftests/workloads/%.c
	$(call announce,CC)
	$(Q)$(CC) $(COMPILE) $(LDFLAGS) -o $@ $< -Wl,--as-needed -lm $(LDLIBS)

# For editors. The module's own files are left out: they need a kernel's flags.
NATIVE_SRCS = $(COMMAND_SRCS) $(LIB_SRCS) $(filter-out $(ROOT)/selftests/kmod/%,$(call nested,*,*.c))
$(ROOT)/compile_commands.json: FORCE | $(HARNESS)
	$(Q)jq -n --arg root '$(ROOT)' --arg command '$(CC) $(filter-out -M% $@,$(COMPILE)) -c' \
		'$$ARGS.positional | map({directory: $$root, file: ., command: "\($$command) \(.)"})' \
		--args $(NATIVE_SRCS) >$@

clean:
	$(RM) -r $(BUILD)

.PHONY: all programs clean FORCE $(SHORT_NAMES)
.DELETE_ON_ERROR:

-include $(shell find $(BUILD) -name '*.d' -type f 2>/dev/null)
