# SPDX-License-Identifier: GPL-2.0
# The A64 engine and its judges, built for arm64 whatever this machine is.

ARM64_CC   ?= aarch64-linux-gnu-gcc
ARM64_SRCS := $(wildcard $(patsubst %,$(ROOT)/arch/arm64/lib/%/*.c,core decode integer run vector) \
	      $(ROOT)/kmod/lib/engine/*.c)
ARM64_OBJS := $(call objects,arm64,$(ARM64_SRCS) $(ROOT)/selftests/arm64/thread.c)

# As in the kernel, the engine must leave the vector registers alone, and spare the stack.
$(call objects,arm64,$(ARM64_SRCS)): USER_CFLAGS += -mgeneral-regs-only -Wframe-larger-than=1024

$(BUILD)/obj/arm64/%.o: $(ROOT)/%.c
	$(call announce,CC)
	$(Q)$(ARM64_CC) $(filter-out -pthread,$(COMPILE)) -fPIC -fvisibility=hidden -c -o $@ $<

$(BUILD)/arm64/generated: $(BUILD)/obj/arm64/selftests/arm64/generated.o $(ARM64_OBJS)
	$(call announce,LD)
	$(Q)$(ARM64_CC) -static -o $@ $^

$(BUILD)/arm64/lockstep.so: $(BUILD)/obj/arm64/selftests/arm64/lockstep.o $(ARM64_OBJS)
	$(call announce,LD)
	$(Q)$(ARM64_CC) -shared -Wl,-z,now -o $@ $^

# What Debian 12's programs lack: signed return addresses and landing pads, as distributions
# build them, and as a build for a newer CPU has them, with retab and inline atomics.
ARM64_PROGRAMS := $(addprefix $(BUILD)/arm64/,hardened hardened_b strings)
$(BUILD)/arm64/hardened:   ARM64_FLAGS := -mbranch-protection=standard
$(BUILD)/arm64/hardened_b: ARM64_FLAGS := -mbranch-protection=pac-ret+leaf+b-key+bti -march=armv8.5-a
$(BUILD)/arm64/strings:    ARM64_FLAGS := -fno-builtin -D_GNU_SOURCE
$(BUILD)/arm64/hardened $(BUILD)/arm64/hardened_b: $(ROOT)/selftests/arm64/hardened.c
$(BUILD)/arm64/strings: $(ROOT)/selftests/arm64/strings.c
$(ARM64_PROGRAMS):
	$(call announce,CC)
	$(Q)$(ARM64_CC) $(USER_CFLAGS) $(WERROR) -O2 $(ARM64_FLAGS) -o $@ $^ -lm

# The engine is plain C, so these run on this machine, with a made-up CPU.
ARM64_ANYWHERE := $(filter-out %/core/cpu.c,$(ARM64_SRCS)) $(ROOT)/selftests/arm64/any_cpu.c

$(BUILD)/arm64/words: $(call objects,plain,$(ROOT)/selftests/arm64/words.c $(ARM64_ANYWHERE)) \
		      $(BUILD)/libuser.a
	$(call announce,LD)
	$(Q)$(CC) $(LINK)

$(BUILD)/obj/fuzz/a64_fuzz.o: $(ROOT)/selftests/fuzz/engine_fuzz.c
	$(call announce,CC)
	$(Q)$(CLANG) $(COMPILE) $(SANITIZE) -fsanitize=fuzzer-no-link -DSANDBOX_A64 -c -o $@ $<

$(BUILD)/fuzz/a64_fuzz: $(BUILD)/obj/fuzz/a64_fuzz.o $(call objects,fuzz,$(ARM64_ANYWHERE))
	$(call announce,LD)
	$(Q)$(CLANG) $(SANITIZE) -fsanitize=fuzzer $(LINK)

$(BUILD)/arm64/jumps.so: $(ROOT)/selftests/arm64/jumps.c
	$(call announce,CC)
	$(Q)$(CC) $(COMPILE) -fPIC -shared -o $@ $<

arm64/jumps: $(BUILD)/arm64/jumps.so
fuzz/a64_fuzz: $(BUILD)/fuzz/a64_fuzz
arm64/words: $(BUILD)/arm64/words
arm64/judges: $(addprefix $(BUILD)/arm64/,generated lockstep.so) $(ARM64_PROGRAMS)
.PHONY: fuzz/a64_fuzz arm64/jumps arm64/judges arm64/words
