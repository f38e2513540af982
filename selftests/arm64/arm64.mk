# SPDX-License-Identifier: GPL-2.0
# The A64 engine and its judges, built for arm64 whatever this machine is.

ARM64_CC   ?= aarch64-linux-gnu-gcc
ARM64_SRCS := $(wildcard $(ROOT)/arch/arm64/lib/*/*.c $(ROOT)/kmod/lib/engine/*.c)
ARM64_OBJS := $(call objects,arm64,$(ARM64_SRCS) $(ROOT)/selftests/arm64/thread.c)

# As in the kernel, the engine must leave the vector registers alone.
$(call objects,arm64,$(ARM64_SRCS)): USER_CFLAGS += -mgeneral-regs-only

$(BUILD)/obj/arm64/%.o: $(ROOT)/%.c
	$(call announce,CC)
	$(Q)$(ARM64_CC) $(filter-out -pthread,$(COMPILE)) -fPIC -fvisibility=hidden -c -o $@ $<

$(BUILD)/arm64/generated: $(BUILD)/obj/arm64/selftests/arm64/generated.o $(ARM64_OBJS)
	$(call announce,LD)
	$(Q)$(ARM64_CC) -static -o $@ $^

$(BUILD)/arm64/lockstep.so: $(BUILD)/obj/arm64/selftests/arm64/lockstep.o $(ARM64_OBJS)
	$(call announce,LD)
	$(Q)$(ARM64_CC) -shared -Wl,-z,now -o $@ $^

# What Debian 12's programs lack: signed return addresses, landing pads and LSE.
$(BUILD)/arm64/hardened: $(ROOT)/selftests/arm64/hardened.c
	$(call announce,CC)
	$(Q)$(ARM64_CC) $(USER_CFLAGS) $(WERROR) -O2 -mbranch-protection=standard -o $@ $< -lm

arm64/judges: $(addprefix $(BUILD)/arm64/,generated lockstep.so hardened)
.PHONY: arm64/judges
