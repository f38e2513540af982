#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Kernel windows against what QEMU really ran after their ticks, under four loads.

It also prints the manual's figures for them; PMU_EXT_SCALE=N runs N times as long.
"""
# needs: oracle
# timeout: 1800

import json
import os
import random
import subprocess
from collections import Counter
from itertools import chain
from pathlib import Path

import tap
from kernel_oracle import (
    MATCH,
    UNEXPLAINED,
    Coverage,
    Stack,
    Symbols,
    compare,
    read_log,
    read_stacks,
)

ROOT, BUILD = Path(os.environ["ROOT"]), Path(os.environ["BUILD"])
LOADS = ["file", "network", "fork", "pipe"]
MEMORY = 512
SCALE = int(os.environ.get("PMU_EXT_SCALE", "1"))
# Long enough not to be throttled, so that only a late tick has several periods.
PROFILE_PERIOD = 1500007
LATE_TICKS_PER_WINDOW = 8
ENABLED, DISABLED, IN_HANDLER = 1, 2, 3


def boot(folder, options, milliseconds, period):
    folder.mkdir()
    plugin = f"{BUILD}/oracle/plugin.so,symbols=kallsyms,output=log,memory={MEMORY}"
    done = subprocess.run(
        [ROOT / "selftests/qemu/run", *options, "--memory", str(MEMORY), "--plugin", plugin,
         "--param", "kernel_windows=1", "--param", "max_irq_us=0", "--timeout", "1500",
         "--share", ".", "--", ROOT / "selftests/oracle/guest", str(milliseconds), str(period),
         *LOADS],
        cwd=folder, capture_output=True, text=True, check=False)
    if not tap.check(f"{folder}: the guest records every load", not done.returncode, done.stderr):
        tap.finish()


def pair_up(name, run, stacks):
    """Each window that has a branch, with its tick."""
    written = {cpu: count for cpu, count in enumerate(run.totals["samples"]) if count}
    tap.check_equal(f"{name}: the file has the samples that the kernel wrote", written,
                    {cpu: len(some) for cpu, some in stacks.items()})
    pairs = [(stacks[tick["cpu"]][tick["sample"]], tick) for tick in run.ticks
             if tick["sample"] >= 0]
    return [(stack, tick) for stack, tick in pairs if stack.branches]


def judge(name, pairs, symbols):
    verdicts = [compare(stack, tick) for stack, tick in pairs]
    kinds = Counter(verdict.kind for verdict in verdicts)
    tap.diag(f"{name}: {len(pairs)} windows, {sum(len(s.branches) for s, _ in pairs)} branches; "
             f"{sum(tick['moved'] for _, tick in pairs)} resumed on another CPU")
    for kind, count in kinds.most_common():
        tap.diag(f"  {count:6} {count / len(pairs):7.2%}  {kind}")
        loads = Counter((symbols.function(verdict.load), symbols.function(verdict.store))
                        for verdict in verdicts if verdict.kind == kind and verdict.load)
        for (reader, writer), times in loads.most_common(5):
            tap.diag(f"{times:22}  {reader} loads what {writer} stored")
    tap.check(f"{name}: there are windows, and most match",
              len(pairs) >= 100 and kinds[MATCH] > len(pairs) / 2)
    tap.check(f"{name}: every other one met changed memory, or another CPU's",
              not kinds[UNEXPLAINED],
              Counter(symbols.place(verdict.insn) for verdict in verdicts
                      if verdict.kind == UNEXPLAINED))


def faults_of(stack, choice):
    """Yield what a wrong engine might have made of a window."""
    branches = stack.branches
    at = choice.randrange(len(branches) - 1)
    source, target = branches[at]
    yield "a wrong target", Stack([*branches[:at], (source, target + 16), *branches[at + 1:]],
                                  stack.ip)
    if len(set(branches)) == len(branches):
        yield "a missing branch", Stack(branches[:at] + branches[at + 1:], stack.ip)
    yield "a wrong ip", Stack(branches, stack.ip + 4096)


def plant_faults(name, pairs):
    """A fault can hide only behind a load of changed memory, so this also tells how often."""
    choice = random.Random(1)
    results = {}
    for stack, tick in pairs:
        if len(stack.branches) > 1 and compare(stack, tick).kind == MATCH:
            for fault, wrong in faults_of(stack, choice):
                results.setdefault(fault, Counter())[compare(wrong, tick).kind] += 1
    for fault, kinds in results.items():
        share = kinds[UNEXPLAINED] / kinds.total()
        tap.diag(f"{name}: {fault} is unexplained in {share:.1%} of {kinds.total()} windows")
        tap.check(f"{name}: {fault} is caught", share > 0.5 and kinds[MATCH] < kinds.total() / 50,
                  kinds)


def check_boot(folder):
    symbols, runs = Symbols(folder / "kallsyms"), list(read_log(folder / "log"))
    every = []
    for load, run in zip(LOADS, runs, strict=False):
        pairs = pair_up(f"{folder}, {load}", run, read_stacks(folder / f"{load}.data"))
        judge(f"{folder}, {load}", pairs, symbols)
        every += pairs
    plant_faults(folder, every)
    tap.diag(json.loads((folder / "status.json").read_text())["module"]["counters"]["ext_lbr"])
    return symbols, runs


def measure_coverage(folder, load, run, symbols):
    stacks = list(chain(*read_stacks(folder / f"{load}.profile").values()))
    profile = Coverage(run.totals["counts"], stacks)
    # One late tick in several is kept, with the period of them all.
    late = [stack for stack in stacks if stack.period >= LATE_TICKS_PER_WINDOW * PROFILE_PERIOD]
    unthinned = Coverage(run.totals["counts"], stacks + late * (LATE_TICKS_PER_WINDOW - 1))
    tap.check(f"{load}: no interrupt came while the plugin took them to be off",
              not run.totals["surprises"], run.totals["surprises"])
    tap.diag(f"{load}: {profile.total} instructions, and a profile of {len(stacks)} samples\n"
             f"  with interrupts off: {profile.ran(DISABLED) / profile.total:.1%}, "
             f"in handlers {profile.ran(IN_HANDLER) / profile.total:.1%}; "
             f"{profile.weight_disabled():.1%} of the profile\n"
             f"  covered: {profile.covered(ENABLED):.1%} of those with interrupts on, "
             f"{profile.covered(DISABLED):.1%} of the others\n"
             f"  overlap with the true counts: {profile.overlap():.1%}; "
             f"{unthinned.overlap():.1%} if every late tick had a window ({len(late)} had)")
    for function, count in profile.missed(symbols).most_common(12):
        tap.diag(f"  {count / profile.total:7.2%} missed in {function}")
    tap.check(f"{load}: the profile has most of the code that runs with interrupts on",
              profile.covered(ENABLED) > 0.8)


def main():
    counted, racing = Path("one-cpu"), Path("two-cpus")
    boot(counted, ["--icount", "--env", f"PROFILE={PROFILE_PERIOD} {500 * SCALE}"],
         120 * SCALE, 100003)
    symbols, runs = check_boot(counted)
    for load, run in zip(LOADS, runs[len(LOADS):], strict=True):
        measure_coverage(counted, load, run, symbols)
    # This guest has KASLR, retpolines and page-table isolation too.
    boot(racing, ["--vendor", "intel", "--append", "preempt=full"], 2000 * SCALE, 2000003)
    check_boot(racing)
    tap.finish()


if __name__ == "__main__":
    main()
