# SPDX-License-Identifier: GPL-2.0
"""Builds one program with each optimiser, from each kind of profile, as the guides do."""

import math
import os
import resource
import subprocess
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import callgrind
from programs import Program

TRAINING_SECONDS = float(os.environ.get("GAIN_SECONDS", "10"))
LINES = ["-gline-tables-only", "-fdebug-info-for-profiling"]
PROBES = ["-g", "-fpseudo-probe-for-profiling"]
FRAMES = ["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
BOLT = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
        "-split-all-cold"]
STACKS = ["perf", "record", "-e", "cycles:u", "-j", "any,u"]
TIMER = ["record"]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Builder:
    """Each method leaves a file in the program's folder, and returns its name."""

    def __init__(self, program: Program, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.base = self.compile("base", *LINES)
        self.rounds = math.ceil(TRAINING_SECONDS / self.seconds(self.base, program.train))

    def run(self, *command: str, executable: str = "") -> str:
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True,
                              env={**os.environ, "program": f"./{executable}"}, check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def repeat(self, executable: str, command: str, rounds: int, *prefix: str) -> None:
        self.run(*prefix, "bash", "-eo", "pipefail", "-c",
                 f"for _ in $(seq {rounds}); do {command}; done >/dev/null", executable=executable)

    def seconds(self, executable: str, command: str, rounds: int = 1) -> float:
        before = children_seconds()
        self.repeat(executable, command, rounds)
        return children_seconds() - before

    def compile(self, name: str, *flags: str) -> str:
        self.run("clang", "-O2", "-w", "-fno-pie", "-no-pie", "-Wl,--emit-relocs", *flags,
                 "-fdebug-default-version=4",  # valgrind 3.19 cannot read clang's DWARF 5
                 *self.program.flags, *self.program.sources, "-lm", "-o", name)
        return name

    def record(self, executable: str, name: str, *how: str) -> str:
        self.repeat(executable, self.program.train, self.rounds,
                    "pmu-user", *how, "--recorder=inprocess", "-o", name, "--")
        return name

    def timer_hits(self, executable: str, recording: str) -> Counter[int]:
        """Where plain samples fell in the executable."""
        lines = self.run("perf", "script", "-i", recording, "-F", "ip,dso").splitlines()
        return Counter(int(line.split()[0], 16) for line in lines
                       if line.endswith(f"/{executable})"))

    def bolt(self, name: str, *conversion: str) -> str:
        if conversion:
            self.run("perf2bolt", self.base, *conversion, "-o", f"{name}.fdata")
        self.run("llvm-bolt", self.base, "-data", f"{name}.fdata", "-o", name, *BOLT)
        return name

    def bolt_instrumented(self) -> str:
        self.run("llvm-bolt", self.base, "-instrument", "-o", "bolt-counting",
                 f"-instrumentation-file={self.folder}/counted",
                 "-instrumentation-file-append-pid")
        self.repeat("bolt-counting", self.program.train, 1)
        self.run("merge-fdata", *map(str, self.folder.glob("counted.*")), "-o", "bolt-exact.fdata")
        return self.bolt("bolt-exact")

    def export(self, executable: str, recording: str, kind: str) -> str:
        self.run("pmu-user", "export", "--format", kind, "--binary", executable,
                 "-o", f"{recording}.{kind}", recording)
        return f"{recording}.{kind}"

    def clang_instrumented(self) -> str:
        self.repeat(self.compile("clang-counting", "-fprofile-generate=raw"), self.program.train, 1)
        self.run("llvm-profdata", "merge", "-o", "pgo.prof", "raw")
        return self.compile("pgo", "-fprofile-use=pgo.prof")

    def sampled(self, name: str, executable: str, flags: list[str], *source: str) -> str:
        self.run("llvm-profgen", f"--binary={executable}", *source, f"--output={name}.prof")
        return self.compile(name, *flags, "-fsample-profile-use-profi",
                            f"-fprofile-sample-use={name}.prof")

    def from_stacks(self, name: str, executable: str, flags: list[str], recording: str) -> str:
        script = self.export(executable, recording, "profgen")
        return self.sampled(name, executable, flags, f"--perfscript={script}")

    def from_counts(self, name: str, executable: str, flags: list[str], runs: Mapping[int, int],
                    branches: Mapping[tuple[int, int], int]) -> str:
        """Through llvm-profgen's own intermediate form, each instruction a range."""
        (self.folder / f"{name}.counts").write_text("\n".join([
            str(len(runs)), *(f"{at:x}-{at:x}:{times}" for at, times in runs.items()),
            str(len(branches)), *(f"{a:x}->{b:x}:{times}" for (a, b), times in branches.items()),
            ""]))
        return self.sampled(name, executable, flags, f"--unsymbolized-profile={name}.counts",
                            "--use-offset=0")

    def all(self) -> dict[tuple[str, str], str]:
        """The executable for each optimiser and source of profile, instrumentation first."""
        base, probed = self.base, self.compile("probed", *PROBES, *FRAMES)
        stacks = self.record(base, "stacks", *STACKS)
        timer = self.record(base, "timer", *TIMER)
        chains = self.record(probed, "chains", *STACKS, "-g")
        exact = callgrind.count(self.program.train, self.folder / base)
        pgo = self.clang_instrumented()
        return {
            ("BOLT", "instrumentation"): self.bolt_instrumented(),
            ("BOLT", "pmu-user"): self.bolt("bolt", "-pa", "-p", self.export(base, stacks, "bolt")),
            ("BOLT", "timer"): self.bolt("bolt-timer", "-nl", "-p", timer),
            ("AutoFDO", "instrumentation"): pgo,
            ("AutoFDO", "exact counts"):
                self.from_counts("afdo-exact", base, LINES, exact.runs, exact.branches),
            ("AutoFDO", "pmu-user"): self.from_stacks("afdo", base, LINES, stacks),
            ("AutoFDO", "timer"):
                self.from_counts("afdo-timer", base, LINES, self.timer_hits(base, timer), {}),
            ("CSSPGO", "instrumentation"): pgo,
            ("CSSPGO", "pmu-user"): self.from_stacks("cs", probed, PROBES, chains),
            ("CSSPGO", "timer"): self.from_counts(
                "cs-timer", probed, PROBES,
                self.timer_hits(probed, self.record(probed, "probed-timer", *TIMER)), {}),
        }
