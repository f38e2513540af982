# SPDX-License-Identifier: GPL-2.0
"""Usage: no_module.py SCALE PAIRS, in the folder that no_module_bench.sh has prepared.

A cost is the CPU time of a recorded run, the recorder's own included, over that of a bare one.
The two run at the same time on the same CPUs, so whatever else slows the machine slows both.
"""

import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

SELFTESTS = Path(__file__).resolve().parents[1]
PROGRAM = str(SELFTESTS / "workloads/real-program")
RECORDERS = {
    "inprocess": "pmu-user record -q --recorder=inprocess -b --",
    "ptrace": "pmu-user record -q --recorder=ptrace -b --",
    "cpu-clock": "perf record -q -N -B --no-bpf-event -e cpu-clock:u --",
}
SCALE, PAIRS = sys.argv[1], int(sys.argv[2])
ALL_CPUS = os.sched_getaffinity(0)
ONE_CPU = {max(ALL_CPUS)}
LUA, RUNS = "crowd/lua-bench", 64


def output(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def cpu_time(process: subprocess.Popen[bytes]) -> float:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"{process.args!r} failed")
    return usage.ru_utime + usage.ru_stime


def cost(bare: list[str], other: list[str], cpus: set[int]) -> float:
    """In percent, the median of the pairs."""
    ratios = []
    os.sched_setaffinity(0, cpus)
    for _ in range(PAIRS):
        pair = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for words in (bare, other)]
        first, second = map(cpu_time, pair)
        ratios.append(second / first)
    os.sched_setaffinity(0, ALL_CPUS)
    return 100 * (statistics.median(ratios) - 1)


def print_row(title: str, costs: list[float]) -> None:
    print(f"{title:<16}", *(f"{value:9.1f}%" for value in costs), flush=True)


def program_costs(title: str, command: list[str]) -> list[float]:
    costs = [cost(command, line.split() + command, ONE_CPU) for line in RECORDERS.values()]
    print_row(title, costs)
    return costs


def function_shares(profile: str) -> dict[str, float]:
    """Of the taken jumps within functions, or of the samples where a profile has only those."""
    counts: Counter[str] = Counter()
    for words in map(str.split, Path(profile).read_text().splitlines()):
        within = len(words) == 8 and words[1] == words[4]
        # As in fdata-overlap, what may be a fall-through is left out.
        if (within and not 0 < int(words[5], 16) - int(words[2], 16) <= 15) or len(words) == 4:
            counts[re.sub(r"/\d+$", "", words[1])] += int(words[-1])
    return {name: count / counts.total() for name, count in counts.items()}


def overlaps(profile: str, has_edges: bool) -> str:
    exact, sampled = function_shares("exact.fdata"), function_shares(profile)
    functions = 100 * sum(min(share, sampled.get(name, 0)) for name, share in exact.items())
    edges = "none"
    if has_edges:
        listing = output(SELFTESTS / "tools/fdata-overlap", "exact.fdata", profile)
        edges = f"{float(listing.split()[-1]):.1f}%"
    return f"{edges:>10} {functions:9.1f}%"


def lua_rows(title: str, threads: int, mappings: int, names: list[str]) -> None:
    arguments = ["bench.lua", SCALE, str(RUNS), str(threads), str(mappings)]
    for name in names:
        other = [*RECORDERS[name].split(), LUA] if name in RECORDERS else [f"./{name}"]
        percent = cost([LUA, *arguments], other + arguments, ALL_CPUS if threads > 1 else ONE_CPU)
        has_edges = name != "cpu-clock"
        if name in RECORDERS:
            output("perf2bolt", LUA, "-p", "perf.data", "-o", f"{name}.fdata",
                   *([] if has_edges else ["-nl"]))
        print(f"{title:<16} {name:<13} {percent:7.1f}%", overlaps(f"{name}.fdata", has_edges),
              flush=True)


def main() -> None:
    print(f"{'program':<16}", *(f"{name:>10}" for name in RECORDERS))
    rows = [program_costs(name, [PROGRAM, ".", name, SCALE])
            for name in output(PROGRAM, "--list").split()]
    medians = [statistics.median(column) for column in zip(*rows, strict=True)]
    print_row("median", medians)
    program_costs("1,000 processes", ["sh", "-c", "for i in $(seq 1000); do /bin/true; done"])

    print(f"\n{'lua':<16} {'profiler':<13} {'cost':>8} {'edges':>10} {'functions':>10}")
    lua_rows("1 thread", 1, 0, [*RECORDERS, "instrumented"])
    lua_rows("64 threads", 64, 0, [*RECORDERS, "instrumented"])
    lua_rows("60,000 mappings", 1, 60000, ["inprocess"])
    print(f"in-process cost {medians[0]:.1f}% (target 5%, then 2%)")


main()
