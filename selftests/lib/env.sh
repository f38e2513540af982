# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The environment of every test and guest command. Needs ROOT.

# A guest of another architecture has its own programs.
export BUILD=$ROOT/selftests/build${GUEST_ARCH:+/$GUEST_ARCH}
export PMU_USER=$ROOT/user${GUEST_ARCH:+/build/$GUEST_ARCH}/pmu-user
CAPTURES=$(realpath -m "${CAPTURES:-$ROOT/../shared/captures}")
export CAPTURES
export PATH=${PMU_USER%/*}:$PATH
export PYTHONPATH=$ROOT/selftests/lib PYTHONDONTWRITEBYTECODE=1
export LC_ALL=C.UTF-8
