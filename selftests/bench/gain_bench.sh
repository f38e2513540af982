#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What BOLT, AutoFDO and CSSPGO win from a recording. See Documentation/reference/gain.rst.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")
PATH=$ROOT/user:$(llvm-config-19 --bindir):$PATH

make -s -j"$(nproc)" -C "$ROOT/user"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
python3 -B "$ROOT/selftests/bench/gain/gain.py" "$work"
