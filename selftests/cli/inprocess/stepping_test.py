#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The windows of the in-process recorder against the CPU, single-stepped after each tick."""

import os
import sys
from pathlib import Path

import tap
from perfdata import dump
from validation import run

STEPPER = Path(os.environ["BUILD"]) / "tools/step-after-ticks"
LONGEST_INSTRUCTION = 15
NAMES = "ip ax bx cx dx si di bp sp r8 r9 r10 r11 r12 r13 r14 r15".split()
# Vectors, thread-local data and the C library. With a second thread, the heap is copied.
# That one must write nothing, or the CPU would see other memory than the window did.
SCRIPT = """
import ctypes, math, re, sys
if sys.argv[1] == "threaded":
    libc = ctypes.CDLL(None)
    assert not libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
while True:
    re.sub("[0-4]+", "x", " ".join(sorted(str(math.sin(i)) for i in range(300)))).upper()
"""


def read_ticks(path):
    ticks = []
    for line in path.read_text().splitlines():
        words = line.split()
        if words[0] == "tick":
            ticks.append((*map(int, words[1:]), []))
        else:
            ticks[-1][3].append([int(word, 16) for word in words])
    return ticks


def agrees(sample, steps):
    """The CPU takes these branches and no others, and then has the sample's registers."""
    todo = [(int(entry["from"], 16), int(entry["to"], 16)) for entry in sample["branches"]]
    regs = [int(sample["regs_intr"][name], 16) for name in NAMES]
    for now, following in zip(steps, [*steps[1:], None], strict=True):
        if not todo and now == regs:
            return True
        if following and todo and (now[0], following[0]) == todo[-1]:
            todo.pop()
        elif not following or not 0 <= following[0] - now[0] <= LONGEST_INSTRUCTION:
            return False
    return False


def compare(mode):
    done = run("pmu-user", "record", "--recorder=inprocess", "-b", "-I", "--",
               STEPPER, "steps", 25, sys.executable, "-S", "-c", SCRIPT, mode)
    if "ptrace: Operation not permitted" in done.stderr:
        tap.skip_all("ptrace is not allowed here")
    samples = dump("perf.data").samples
    pairs = [(sample, steps) for pid, start, end, steps in read_ticks(Path("steps"))
             for sample in samples if sample["tid"] == pid and start < sample["time"] < end]
    entries = sum(len(sample["branches"]) for sample, _ in pairs)
    tap.check(f"{mode}: {len(pairs)} windows with {entries} branches", entries > 1000, done)
    wrong = [sample for sample, steps in pairs if not agrees(sample, steps)]
    tap.check(f"{mode}: the CPU does what each says", not wrong, wrong[:1])
    return max(pairs, key=lambda pair: len(pair[0]["branches"]))


def main():
    compare("alone")
    sample, steps = compare("threaded")
    branches, regs = sample["branches"], sample["regs_intr"]
    planted = [*branches[:9], {"from": "0x10", "to": "0x20"}, *branches[9:]]
    tap.check("a planted branch is noticed", not agrees({**sample, "branches": planted}, steps))
    tap.check("a planted register is noticed",
              not agrees({**sample, "regs_intr": {**regs, "sp": "0x8"}}, steps))
    tap.finish()


main()
