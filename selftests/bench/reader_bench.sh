#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The perf.data reader streams: at ten times the size, the target is about ten times the
# time, and the same memory but for mappings, which have to be kept.
# Needs 800 MB in TMPDIR.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../..")

make -s -j"$(nproc)" -C "$ROOT/selftests" bench/reader >/dev/null
file=$(mktemp)
trap 'rm -f "$file"' EXIT
"$ROOT/selftests/build/bench/reader" "$ROOT/user/pmu-user" "$file"
