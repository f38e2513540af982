# SPDX-License-Identifier: GPL-2.0
ifeq ($(USER_ARCH),arm64)
PROGRAMS += $(BUILD)/workloads/arm64/extensions $(BUILD)/workloads/arm32

# As distributions build.
$(BUILD)/workloads/%: CFLAGS += -mbranch-protection=standard
# Or its atomics would be calls, and all counted in one function of libgcc.
$(BUILD)/workloads/counters: CFLAGS += -march=armv8.1-a

$(BUILD)/workloads/arm32: $(ROOT)/selftests/workloads/arm64/arm32.S
	$(call announce,AS)
	$(Q)$(CLANG) --target=armv7a-linux-gnueabi -fuse-ld=lld -nostdlib -static -o $@ $<
endif
