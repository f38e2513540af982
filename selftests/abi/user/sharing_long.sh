#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf mem record and perf c2c record on arm64, with the module and without.
# arm64 only: x86 has cli/wrap/sharing_test.sh and abi/ibs/ibs_c2c_test.sh
# kernels: arm64-6.12
# timeout: 600
exec bash "$ROOT/selftests/cli/wrap/sharing_test.sh"
