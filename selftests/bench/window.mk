# SPDX-License-Identifier: GPL-2.0
# The engine with the module's code-generation flags, as a library to preload.

# From Debian's 6.12. A library must be position-independent, and has no __fentry__.
MODULE_CFLAGS := -O2 -mgeneral-regs-only -mtune=generic -mno-red-zone -fconserve-stack \
	-fno-jump-tables -fcf-protection=branch -mharden-sls=all -mindirect-branch=thunk \
	-mindirect-branch-register -mfunction-return=thunk-extern -fstack-protector-strong \
	-ftrivial-auto-var-init=zero -fno-delete-null-pointer-checks -fno-strict-overflow \
	-fno-allow-store-data-races -falign-jumps=1 -falign-loops=1 -falign-functions=16 \
	-fpatchable-function-entry=16,16 -fPIC -fvisibility=hidden

WINDOW_SRCS := $(PORTABLE_SRCS) $(ROOT)/selftests/bench/window/preload.c
WINDOW_OBJS := $(call objects,module,$(WINDOW_SRCS))
WINDOW_LIBS := $(BUILD)/bench/window.so $(BUILD)/bench/window-safe-ret.so

$(BUILD)/obj/module/%.o: $(ROOT)/%.c
	$(call announce,CC)
	$(Q)$(CC) $(COMPILE) $(MODULE_CFLAGS) -c -o $@ $<

$(BUILD)/bench/window-safe-ret.so: THUNK := -DSAFE_RET
$(WINDOW_LIBS): $(ROOT)/selftests/bench/window/return_thunk.S $(WINDOW_OBJS)
	$(call announce,LD)
	$(Q)$(CC) $(THUNK) -shared -Wl,-z,now -pthread -o $@ $^

bench/window: $(WINDOW_LIBS) $(BUILD)/bench/bare_tick $(BUILD)/bench/stepped_window
.PHONY: bench/window
