# SPDX-License-Identifier: GPL-2.0
$(BUILD)/unit/sample/lbr_capture_test: $(BUILD)/obj/asan/selftests/abi/circuit.o
