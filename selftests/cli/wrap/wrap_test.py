#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user wrap and the stand-in for perf: what they pass on, what they say, what they refuse."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import tap
from perfdata import PMU_USER, dump
from recording import DATA, SPIN

HERE = Path.cwd()
# With this, branch stacks come from the same source whatever the machine has.
TRACED = "--recorder=ptrace"


def run(*command, path=None, **environment):
    environment = {**os.environ, "TMPDIR": str(HERE), "PATH": path or os.environ["PATH"],
                   **environment}
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False,
                          env=environment, timeout=120)


def wrap(*command, **keywords):
    return run(PMU_USER, "wrap", *command, **keywords)


def script(folder, text):
    """Make a perf of that text, and return its folder."""
    path = HERE / folder / "perf"
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path.parent)


def running():
    for command, status in ((["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill $$"], -15),
                            (["no-such-program"], 127), (["/dev/null"], 126), ([], 2)):
        tap.check_equal(f"wrap {command} exits {status}", status, wrap(*command).returncode)
    state = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; umask; ls /proc/self/fd"]
    tap.check_equal("the command's signals and files are its own", run(*state).stdout,
                    wrap(*state).stdout)

    found = wrap("sh", "-c", "command -v perf").stdout.strip()
    tap.check_equal("perf leads to pmu-user", os.path.realpath(PMU_USER), os.path.realpath(found))
    tap.check_equal("by the same name each time", found,
                    wrap("sh", "-c", "command -v perf").stdout.strip())
    folder = Path(found).parent
    folder.chmod(0o777)
    done = wrap("true")
    tap.check("a folder that others may write to is refused",
              done.returncode == 2 and "not a folder of ours alone" in done.stderr, done)
    folder.chmod(0o755)
    Path(found).unlink()
    Path(found).symlink_to("/bin/true")
    tap.check("and so is another link", "is not a link to" in wrap("true").stderr)
    shutil.rmtree(folder)
    tap.check("a missing TMPDIR is named", "set TMPDIR" in wrap("true", TMPDIR="/no").stderr)


def passing_on():
    real = script("real", """[ "$1" = version ] || { printf '<%s>' "$@"; exit 9; }""")
    for line in (["stat", "-e", "cycles", "a b", ""], ["--no-pager", "report", "-b"], ["--help"],
                 [], ["mem", "report", "--stdio"], ["c2c", "report"], ["script", "-F", "brstack"],
                 ["record", "--an-option-to-come", "-b", "x"], ["record", "-h"],
                 ["record", "-e", "sched:sched_switch", "-d", "--", "x", "-b"]):
        done = wrap("perf", *line, path=real)
        tap.check_equal(f"perf {line} is passed on untouched",
                        (9, "".join(f"<{word}>" for word in line or [""]), ""),
                        (done.returncode, done.stdout, done.stderr))
    other = HERE / "other/pmu-user"
    other.parent.mkdir()
    shutil.copy(PMU_USER, other)
    tap.check_equal("through the wraps of two installations", "<stat>",
                    wrap(str(other), "wrap", "perf", "stat", path=real).stdout)
    ours = script("ours", f'exec {PMU_USER} perf "$@"')
    tap.check_equal("past a script that calls the stand-in", "<stat>",
                    run(f"{ours}/perf", "stat", path=f"{ours}:{real}").stdout)
    broken = script("broken", "echo 'WARNING: perf not found for kernel' >&2; exit 2")
    tap.check_equal("and one that has no perf for this kernel", "<stat>",
                    wrap("perf", "stat", path=f"{broken}:{real}").stdout)

    done = wrap("perf", "stat", "true", path=broken)
    tap.check("without perf, what needs it says so",
              done.returncode == 2 and "needs the real perf" in done.stderr, done)
    tap.check("--version answers", "stand-in" in wrap("perf", "--version", path=broken).stdout)
    done = wrap("perf", "record", "-g", SPIN, "50", path=broken)
    tap.check("and a plain record is served", done.returncode == 0 and dump(DATA).samples, done)


def period_for(*arguments, command=(PMU_USER, "perf", "record")):
    run(*command, TRACED, "-b", *arguments, "true")
    return dump(DATA).of_kind("event")[0]["sample_period"]


def replacing():
    done = wrap(TRACED, "perf", "record", "-q", "-b", "-e", "r20c4:upp", "-c", "300007", SPIN, "60")
    tap.check("even under -q, one line says what took the place of what",
              re.fullmatch(r"pmu-user perf: in place of r20c4:upp: branch stacks of user code from "
                           r"[^\n]* \(cpu-clock:u\) every \d+ ns\n", done.stderr), done)
    tap.check_equal("the file names what ran", "cpu-clock:u\n", run("perf", "evlist").stdout)
    tap.check("perf reads the stacks", "/spin+" in run("perf", "script", "-F", "brstacksym").stdout)
    tap.check_equal("and they are true", 0, run(PMU_USER, "validate", DATA).returncode)
    wrap(TRACED, "--terms=depth=3", "perf", "record", "-b", SPIN, "60")
    tap.check_equal("--terms", 3, max(len(item["branches"]) for item in dump(DATA).samples))

    # The clock rate may change from one look to the next, but stays within these.
    cycles = period_for("-e", "cycles", "-c", "10000000")
    tap.check("a period of cycles becomes their time", 1.4e6 < cycles < 3e7, cycles)
    tap.check("so do those of taken branches and instructions",
              period_for("-e", "ex_ret_brn_tkn/period=10000000/") > 7e6 and
              period_for("-e", "instructions", "-c", "10000000") != 1e7)
    tap.check_equal("time stays time", 10**7, period_for("-e", "cpu-clock", "-c", "10000000"))
    tap.check_equal("a frequency stays one", 2 * 10**6, period_for("-e", "branches", "-F", "500"))
    tap.check_equal("record's own shorthand counts nanoseconds", 10**7,
                    period_for("-e", "cycles:u", "-c", "10000000", command=(PMU_USER, "record")))
    done = wrap(TRACED, "perf", "record", "-b", "-c", "1009", "true")
    tap.check("a rate out of reach is lowered aloud",
              done.returncode == 0 and "sampling at only 10000 Hz" in done.stderr, done)


def pipes():
    DATA.unlink()
    done = wrap(TRACED, "sh", "-c", f"perf record -b {SPIN} 40 | {PMU_USER} dump -")
    tap.check("as from perf, a pipe of the script's gets the recording",
              "SAMPLE" in done.stdout and not DATA.exists(), done.stderr)
    done = wrap(TRACED, "perf", "record", "-b", SPIN, "40")
    tap.check("wrap's own output does not", not done.stdout and dump(DATA).samples, done.stderr)


def refusals():
    command = ["sh", "-c", "echo 'it ran'"]
    for asked, cause, advised in (
        ("-b --kcore -F 99", "honour --kcore", "-b -F 99"),
        ("-b --call-graph lbr", "real LBR", "-b --call-graph=fp"),
        ("-b --call-graph dwarf -z", "stack", "-b --call-graph=fp -z"),
        ("-j stack,u -k 1", "call stacks", "-j any,u -k 1"),
        ("-gab", "cannot serve -a", "-g -b"),
        ("-d -R -D -1", "raw data", "-d"),
        ("-b -e r20c4:upp,branch-misses", "takes one event", "-b -e r20c4:upp"),
        ("-b -e {cycles,instructions}:S", "S modifier", "-b"),
    ):
        done = run(PMU_USER, "record", TRACED, *asked.split(), *command)
        advice = shlex.split(done.stderr.partition("use instead: ")[2])
        tap.check(f"'{asked}' is refused before the command runs",
                  done.returncode == 2 and cause in done.stderr and not done.stdout, done)
        tap.check_equal(f"with '{advised}' instead",
                        ["pmu-user", "record", TRACED, *advised.split(), "--", *command], advice)
        tap.check_equal("which runs", "it ran\n", run(*advice or ["false"]).stdout)
    done = wrap(TRACED, "perf", "record", "-b", "-a", "sleep", "180")
    tap.check("a service is to be recorded by its pid", "-b -p PID" in done.stderr, done)
    done = wrap("--recorder=gdb", "perf", "record", "-b", "true")
    tap.check("an unknown recorder", done.returncode == 2 and "not 'gdb'" in done.stderr, done)


for part in (running, passing_on, replacing, pipes, refusals):
    part()
tap.finish()
