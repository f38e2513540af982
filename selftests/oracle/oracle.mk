# SPDX-License-Identifier: GPL-2.0

$(BUILD)/oracle/plugin.so: $(wildcard $(ROOT)/selftests/oracle/*.[ch] $(ROOT)/selftests/bench/tick/*.h)
	$(call announce,CC)
	$(Q)$(CC) $(USER_CPPFLAGS) $(USER_CFLAGS) $(WERROR) $(CFLAGS) -fPIC -shared \
		-Wl,-Bsymbolic -o $@ $(filter %.c,$^)

oracle: $(BUILD)/oracle/plugin.so $(BUILD)/bench/marked_run
.PHONY: oracle
