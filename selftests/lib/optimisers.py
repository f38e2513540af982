# SPDX-License-Identifier: GPL-2.0
"""Build the guides' program, and make profiles of it with LLVM's own tools."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from validation import run

LLVM = Path(run("llvm-config-19", "--bindir").stdout.strip())
SOURCES = Path(os.environ["ROOT"], "selftests/workloads/guide")
FLAGS = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling", "-Wl,--emit-relocs"]
CONTEXT_FLAGS = ["-fpseudo-probe-for-profiling", "-fno-omit-frame-pointer", "-fno-inline",
                 "-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls"]
LINKINGS = {
    "pie": ["-fPIE", "-pie"],
    "fixed": ["-fno-pie", "-no-pie"],
    "lld": ["-fuse-ld=lld", "-Wl,-z,separate-code"],
    "library": ["-shared", "-fPIC"],
}


@dataclass
class Program:
    """What is run, and the file that is profiled."""

    command: Path
    binary: Path

    def record(self, name: str, *options: str) -> Path:
        data = self.binary.with_name(name)
        run("pmu-user", "record", "--no-module", "-F", 2000, "-o", data, *options, "--",
            self.command, env={**os.environ, "ROUNDS": "60000"}).check_returncode()
        return data


def build(folder: str, linking: str, *flags: str) -> Program:
    home = Path(folder).absolute()
    home.mkdir()
    program = Program(home / "prog", home / ("libcalc.so" if linking == "library" else "prog"))
    main = SOURCES / "prog.c"
    run(LLVM / "clang", *FLAGS, *LINKINGS[linking], *flags, "-o", program.binary,
        SOURCES / "calc.c", *[main] * (linking != "library")).check_returncode()
    if linking == "library":
        run("cc", "-O2", "-o", program.command, main, program.binary).check_returncode()
    return program


def make_profile(command: list[object], with_perf: bool) -> list[str]:
    """The profile's lines, or the tool's complaint. Without perf, the stand-in has its name."""
    output = Path("profile")
    output.unlink(missing_ok=True)
    bare = {"PATH": str(Path(shutil.which("pmu-user") or "").parent), "HOME": "."}
    done = (run(*command, "-o", output) if with_perf else
            run("pmu-user", "wrap", "--", *command, "-o", output, env=bare))
    if done.returncode or not output.exists():
        return [f"failed: {done}"]
    return output.read_text().splitlines()


def perf2bolt(binary: Path, *options: object, with_perf: bool = False) -> list[str]:
    return sorted(make_profile([LLVM / "perf2bolt", binary, *options], with_perf))


def profgen(binary: Path, *options: object, with_perf: bool = False) -> list[str]:
    return make_profile([LLVM / "llvm-profgen", f"--binary={binary}", "--format=text", *options],
                        with_perf)


def export(form: str, binary: Path, *recordings: object) -> Path:
    output = Path(f"exported.{form}")
    run("pmu-user", "export", "--format", form, "--binary", binary, "-o", output,
        *recordings).check_returncode()
    return output
