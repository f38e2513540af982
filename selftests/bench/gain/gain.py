# SPDX-License-Identifier: GPL-2.0
"""usage: gain.py FOLDER [PROGRAM...]

Prints what each optimised build saves on an input that it was not trained on, and in
brackets that saving as a share of instrumentation's.
"""

import statistics
import sys
from pathlib import Path

import callgrind
from builder import Builder
from programs import PROGRAMS

# Below this, instrumentation has saved too little for a share of it to mean anything.
LEAST_SAVING = 0.02
TIMED_ROUNDS = 15


def cell(base: int, instrumented: int, ours: int) -> str:
    saved, reference = 1 - ours / base, 1 - instrumented / base
    share = f"({saved / reference:.0%})" if reference >= LEAST_SAVING else ""
    return f"{saved:7.1%} {share:<7}"


def time_saved(builder: Builder, executable: str) -> str:
    """The median of paired runs, and half the distance between their quartiles."""
    test = builder.program.test
    low, median, high = statistics.quantiles(
        1 - builder.seconds(executable, test) / builder.seconds(builder.base, test)
        for _ in range(TIMED_ROUNDS))
    return f"{median:5.0%} ±{(high - low) / 2:.0%}"


def measure(name: str, folder: Path) -> None:
    folder.mkdir()
    builder = Builder(PROGRAMS[name](folder), folder)
    builds = builder.all()
    counts = {executable: callgrind.count(builder.program.test, folder / executable)
              for executable in {builder.base, *builds.values()}}
    base = counts[builder.base]
    for (optimiser, source), executable in builds.items():
        ours, reference = counts[executable], counts[builds[optimiser, "instrumentation"]]
        if ours.output != base.output:
            raise SystemExit(f"{name}: {executable} gives another output")
        print(f"{name:<7} {optimiser:<8} {source:<16}",
              cell(base.instructions, reference.instructions, ours.instructions),
              cell(base.taken, reference.taken, ours.taken), time_saved(builder, executable),
              flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(f"{'':<33} {'instructions':<15} {'taken jumps':<15} CPU time")
    for program in sys.argv[2:] or PROGRAMS:
        measure(program, Path(sys.argv[1]).resolve() / program)
