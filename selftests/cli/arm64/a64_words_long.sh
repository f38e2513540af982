#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The A64 engine's decoder against LLVM's, over a million random words.
# needs: arm64/words
# timeout: 1800
A64_WORDS=1000000 exec "$ROOT/selftests/cli/arm64/a64_decode_test.py"
