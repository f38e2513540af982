# SPDX-License-Identifier: GPL-2.0
$(BUILD)/unit/lbr_capture_test: $(BUILD)/obj/asan/selftests/abi/circuit.o
