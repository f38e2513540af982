# SPDX-License-Identifier: GPL-2.0
ifeq ($(USER_ARCH),arm64)
PROGRAMS += $(BUILD)/workloads/arm64/extensions $(BUILD)/workloads/arm32

# As distributions build.
$(BUILD)/workloads/%: CFLAGS += -mbranch-protection=standard

$(BUILD)/workloads/arm32: $(ROOT)/selftests/workloads/arm64/arm32.S
	$(call announce,AS)
	$(Q)$(CLANG) --target=armv7a-linux-gnueabi -fuse-ld=lld -nostdlib -static -o $@ $<
endif
