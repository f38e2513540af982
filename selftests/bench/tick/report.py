#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: report.py MODULE FUNCTIONS. Summarises what whole_tick_bench.sh left in this folder."""

import os
import re
import subprocess
import sys
from bisect import bisect
from collections import Counter
from pathlib import Path
from typing import NamedTuple

# By "source:function"; the first match counts. The timer is all that remains of the total.
PARTS = {
    "pages": r"/kernel/\w+\.c:|/(pages|window)\.c:|:memory_map$",
    "translation": r"/(translate|uop|decode|vec_decode)\.c:",
    "execution": r"/lib/(engine|run|core|integer|vector|float)/",
    "filter": r"/lib/(branch|access)/|/(sample|lbr_\w+|ibs_timing)\.c:(?!lbr_tick)",
    "output": r"/formats/|/(tick|regs|\w+_pmu)\.c:",
}
TARGETS = {"ext_lbr": 45000, "ext_ibs": 55000}


class Function(NamedTuple):
    start: int
    end: int
    name: str


def binutil(name: str, *arguments: str) -> str:
    return subprocess.run([os.environ["BINUTILS"] + name, *arguments], check=True, text=True,
                          capture_output=True).stdout


def read_functions(module: str) -> list[Function]:
    base = int(Path("text").read_text(), 16)
    listing = binutil("nm", "-n", "-f", "sysv", module)
    rows = [(name, int(start, 16), int(size, 16)) for name, start, size in
            re.findall(r"^(\S+?) *\|(\w+)\|.*FUNC\|(\w+)\|.*\|\.text$", listing, re.M)
            if not name.startswith("__pfx_")]
    # A function's first instruction may have no line. The last frame is the outermost.
    places = binutil("addr2line", "-a", "-i", "-j", ".text", "-e", module,
                     *(hex(start + size - 1) for _, start, size in rows))
    sources = [place.splitlines()[-1].partition(":")[0]
               for place in re.split(r"^0x\w+$", places, flags=re.M)[1:]]
    return [Function(base + start, base + start + size, f"{source}:{name}")
            for (name, start, size), source in zip(rows, sources, strict=True)]


def read_profiles(functions: list[Function]) -> list[Counter[str]]:
    """One for each run: what lies between its two marks."""
    profiles: list[Counter[str]] = [Counter()]
    for line in Path("counts").read_text().splitlines():
        if not line:
            profiles.append(Counter())
            continue
        address, count = line.split()
        function = functions[bisect(functions, int(address, 16), key=lambda f: f.start) - 1]
        if function.start <= int(address, 16) < function.end:
            profiles[-1][function.name] += int(count)
    return profiles[1::2]


def part_of(name: str) -> str | None:
    return next((part for part, pattern in PARTS.items() if re.search(pattern, name)), None)


def split(profile: Counter[str], total: int) -> list[int]:
    parts = [sum(count for name, count in profile.items() if part_of(name) == part)
             for part in PARTS]
    return [total - sum(parts), *parts]


def main(module: str, listed: int) -> None:
    runs = [line.split() for line in Path("runs").read_text().splitlines()]
    plain = {program: int(time) for program, event, time, *_ in runs if event == "none"}
    worst = dict.fromkeys(TARGETS, 0)

    print("Instructions for each sample")
    print(f"{'program':8}{'event':10}" +
          "".join(f"{title:>12}" for title in ("samples", "emulated", "total", "timer", *PARTS)))
    for run, profile in zip(runs, read_profiles(read_functions(module)), strict=True):
        program, event = run[:2]
        time, samples, emulated = map(int, run[2:])
        if event in ("warm-up", "none"):
            continue
        if not samples:
            sys.exit(f"{event} gave no samples of {program}")
        total = time - plain[program]
        columns = (samples, *(n // samples for n in (emulated, total, *split(profile, total))))
        print(f"{program:8}{event:10}" + "".join(f"{column:12,}" for column in columns))
        for name, count in Counter({name: count for name, count in profile.items()
                                    if part_of(name)}).most_common(listed):
            print(f"{count // samples:16,}  {name.rpartition('/')[2]}")
        worst[event] = max(worst.get(event, 0), total // samples)
    print("costliest: " + ", ".join(f"{event} {worst[event]:,} (target {target:,})"
                                    for event, target in TARGETS.items() if worst[event]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
