# SPDX-License-Identifier: GPL-2.0

$(BUILD)/bench/tick-plugin.so: $(wildcard $(ROOT)/selftests/bench/tick/*.[ch])
	$(call announce,CC)
	$(Q)$(CC) $(USER_CFLAGS) $(WERROR) $(CFLAGS) -fPIC -shared -o $@ $(filter %.c,$^)

bench/whole_tick: $(BUILD)/bench/tick-plugin.so $(BUILD)/bench/marked_run
.PHONY: bench/whole_tick
