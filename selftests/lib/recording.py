# SPDX-License-Identifier: GPL-2.0
"""Run pmu-user record on this machine, and wait for what it writes."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import tap
from perfdata import PMU_USER, dump

SPIN = str(Path(os.environ["BUILD"]) / "workloads/spin_for")
FOREVER = [SPIN, "200000"]
DATA = Path("perf.data")


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def record(*arguments: str) -> subprocess.CompletedProcess[str]:
    return run(PMU_USER, "record", *arguments)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


def has_samples() -> bool:
    return any(item["samples"] >= 20 for item in dump(DATA, "--summary").of_kind("summary"))


def clean() -> None:
    for path in Path().glob("perf.data*"):
        path.unlink()


def sources() -> Iterator[tuple[list[str], str]]:
    """Yield the options that choose each way of sampling here, and its name."""
    if '"may_open_events":true' in run(PMU_USER, "status", "--json").stdout:
        yield ["-e", "cpu-clock:u"], "kernel"
    else:
        tap.skip("kernel", "perf_event_open is refused here; the guest tests cover it")
    listed = record("--recorder=?", "true").stderr.split("auto, ")[1].split(";")[0]
    for name in listed.split(", "):
        yield [f"--recorder={name}"], name
