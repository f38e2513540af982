# SPDX-License-Identifier: GPL-2.0
PROGRAMS += $(if $(filter x86,$(USER_ARCH)),$(BUILD)/workloads/i386)

$(BUILD)/workloads/i386: $(ROOT)/selftests/workloads/i386.S
	$(call announce,AS)
	$(Q)$(CC) -m32 -nostdlib -static -o $@ $<
