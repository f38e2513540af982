#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The A64 engine against QEMU, over ten million instructions of real programs.
# needs: arm64/judges
# timeout: 1800
A64_INSNS=1700000 A64_WINDOWS=600 exec "$ROOT/selftests/cli/arm64/a64_lockstep_test.sh"
