#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The options that record shares with perf, through the kernel and with each recorder."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import tap
from perfdata import PMU_USER, dump
from recording import DATA, FOREVER, SPIN, clean, has_samples, record, run, sources, wait_until

THREADS = str(Path(SPIN).with_name("two_threads"))


def symbols(path=DATA):
    """Where stock perf finds the samples."""
    return [line.split()[-1] for line in
            run("perf", "script", "-i", str(path), "-G", "-F", "ip,sym").stdout.splitlines()]


def mostly(name, found):
    return found and found.count(name) > len(found) / 2


def build_id(path):
    return run("readelf", "-n", path).stdout.split("Build ID: ")[1].split()[0]


def stamped():
    return sorted(Path().glob("perf.data." + "[0-9]" * 16))


@contextlib.contextmanager
def background(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def record_until_sampled(*arguments):
    clean()
    with background(PMU_USER, "record", "-q", *arguments):
        wait_until(has_samples)


def contents(source, title):
    before = time.time_ns()
    done = record(*source, "-NTv", "--buildid-mmap", "--all-user", "-z3", "-F",
                  "max", "-k", "CLOCK_REALTIME", "--call-graph", "fp,1", SPIN, "150")
    found = dump(DATA)
    tap.check(f"{title}: -v prints the event", "sample_type=0x" in done.stderr, done)
    tap.check(f"{title}: -z compresses, and perf reads every sample",
              found.of_kind("COMPRESSED") and len(symbols()) == len(found.samples)
              and mostly("spin", symbols()), found.errors)
    tap.check(f"{title}: -k", all(before < item["time"] < time.time_ns() for item in found.samples))
    tap.check(f"{title}: from which perf gives the day", time.strftime("%Y-") in
              run("perf", "script", "-G", "-F", "tod").stdout)
    tap.check_equal(f"{title}: --all-user", {"user"}, {item["mode"] for item in found.samples})
    tap.check_equal(f"{title}: fp,1 keeps the context and one frame", {2},
                    {len(item["callchain"]) for item in found.samples})
    tap.check(f"{title}: --buildid-mmap", f"<{build_id(SPIN)}>" in
              run("perf", "script", "--show-mmap-events").stdout)

    library = shutil.copy(Path(SPIN).with_name("lifecycle_first.so"), Path.cwd())
    record_until_sampled(*source, "--buildid-all", "sh", "-c",
                         f"LD_PRELOAD=$LD_PRELOAD:{library} exec {' '.join(FOREVER)}")
    tap.check(f"{title}: --buildid-all lists a file without samples",
              library in [item["filename"] for item in dump(DATA).of_kind("build_id")])

    piped = subprocess.run([PMU_USER, "record", *source, "-qBz", "-o-", SPIN, "100"], check=False,
                           capture_output=True)
    DATA.write_bytes(piped.stdout)
    tap.check(f"{title}: -z into a pipe", mostly("spin", symbols()), piped.stderr)
    tap.check_equal(f"{title}: -B", [], dump(DATA).of_kind("build_id"))


def delay(source, title):
    """The workload outlasts the span however slowly it runs, and a slow recorder is only late."""
    clean()
    before = time.monotonic_ns()
    with background(PMU_USER, "record", "-q", *source, "-kmono", "-D300", *FOREVER):
        wait_until(has_samples)
    tap.check(f"{title}: -D waits",
              min(item["time"] for item in dump(DATA).samples) > before + 3e8)
    tap.check(f"{title}: and misses no mapping", mostly("spin", symbols()))

    shutil.copy(SPIN, "late")
    record(*source, "-D", "0-1,60000-70000", "sh", "-c", "sleep 0.5; ./late 100")
    late = {item["pid"] for item in dump(DATA).of_kind("COMM") if item["name"] == "late"}
    tap.check(f"{title}: a range of -D ends",
              late and symbols().count("spin") == 0, symbols())


def sizes(source, title):
    done = record(*source, "-I", "--max-size", "20K", *FOREVER)
    tap.check(f"{title}: --max-size ends the command too, aloud",
              done.returncode == 143 and "ended at --max-size" in done.stderr, done)
    last = dump(DATA).samples[-1]["offset"]
    tap.check(f"{title}: at that size",
              15000 < int(last, 16) <= 20480 and "spin" in symbols(), last)


def switching(source, title):
    clean()
    with background(PMU_USER, "record", "-q", *source, "--switch-output", "sh", "-c",
                    " ".join(FOREVER) + " & trap 'kill $!' TERM; wait") as ours:
        wait_until(has_samples)
        ours.send_signal(signal.SIGUSR2)
        wait_until(stamped)
        wait_until(has_samples)
    tap.check(f"{title}: SIGUSR2 switches, and each file names a child's code by itself",
              len(stamped()) == 2 and not DATA.exists()
              and all(mostly("spin", symbols(path)) for path in stamped()), stamped())

    clean()
    with subprocess.Popen([PMU_USER, "record", *source, "-I", "--switch-output=8K",
                           "--switch-max-files=2", *FOREVER], stderr=subprocess.PIPE,
                          text=True) as ours:
        names = []
        for line in ours.stderr:
            names += re.findall(r"samples to (\S+)", line)
            if len(names) == 3:
                ours.terminate()
    tap.check_equal(f"{title}: so does a size; the last two are kept", names[-2:],
                    [path.name for path in stamped()])


def threads(source, title):
    with background(THREADS) as target:
        first, second = target.stdout.readline().split()
        record_until_sampled(*source, "-t", second)
        tap.check_equal(f"{title}: -t records that thread alone", ({int(second)}, True),
                        ({item["tid"] for item in dump(DATA).samples}, mostly("second", symbols())))
        clean()
        with background(PMU_USER, "record", "-q", *source, "-t", first) as ours:
            wait_until(has_samples)
            target.send_signal(signal.SIGUSR1)
            wait_until(lambda: ours.poll() is not None)
            tap.check_equal(f"{title}: and ends with it", 0, ours.poll())

    shutil.copy(THREADS, "replaced")
    with background("./replaced", "leave") as target:
        target.stdout.readline()
        record_until_sampled(*source, "-p", str(target.pid))
        tap.check(f"{title}: -p has mappings after the main thread has ended",
                  {"first", "second"} & set(symbols()) and "[unknown]" not in symbols(), symbols())
        os.rename(shutil.copy(SPIN, "new"), "replaced")
        record_until_sampled(*source, "-p", str(target.pid))
        listed = run("perf", "buildid-list").stdout
        tap.check(f"{title}: and the build id of what runs, not of what replaced it",
                  build_id(THREADS) in listed and build_id(SPIN) not in listed, listed)


def groups():
    record("-e", "{cpu-clock,page-faults}:u,task-clock:u", SPIN, "100")
    tap.check_equal("perf sees a group", "{cpu-clock:u,page-faults:u}\ntask-clock:u\n",
                    run("perf", "evlist", "-g").stdout)
    tap.check_equal("whose members sample", {0, 1, 2},
                    {item["event"] for item in dump(DATA).samples})
    record("-e", "{cpu-clock,task-clock}:uS", SPIN, "100")
    counted = sum(int(line.split()[0]) for line in
                  run("perf", "script", "-F", "period,event").stdout.splitlines() if "task" in line)
    tap.check("with S the leader alone does, and reads the member's 100 ms",
              {item["event"] for item in dump(DATA).samples} == {0} and counted > 5e7, counted)


def file_names():
    clean()
    for _ in range(2):
        record("--no-module", "--timestamp-filename", "true")
    tap.check("--timestamp-filename", len(stamped()) == 2 and not DATA.exists(), stamped())
    clean()
    with background(PMU_USER, "record", "-q", "--no-module", "--switch-output=1s", "sleep", "99"):
        before = time.monotonic()
        wait_until(stamped)
        tap.check("--switch-output after a time", stamped() and time.monotonic() > before + 0.9)
    clean()
    done = record("--dry-run", "--no-module", "-b", "touch", "ran")
    tap.check("--dry-run runs nothing", done.returncode == 0 and "branch stacks from" in done.stderr
              and not Path("ran").exists() and not DATA.exists(), done)


def bad_usage():
    for arguments, message in (
        ("-t 4194305", "there is no thread 4194305"),
        ("-t 1 -p 1", "cannot both"),
        ("-D 9-3", "-D takes milliseconds"),
        ("-D 1-5,3-9", "-D takes milliseconds"),
        ("-k sundial", "-k takes monotonic"),
        ("-z23", "-z takes a level"),
        ("--max-size 100", "takes a size with"),
        ("--switch-output=soon", "--switch-output takes"),
        ("--switch-output -o /dev/null", "need -o to name a file"),
        ("--timestamp-filename -o -", "need -o to name a file"),
        ("--call-graph fp,0", "the number of frames"),
        ("--all-user --all-kernel", "cannot both"),
        ("-e {cycles", "is not a list"),
    ):
        done = record(*arguments.split(), "true")
        tap.check(f"refuses '{arguments}'", done.returncode == 2 and message in done.stderr, done)


def main():
    bad_usage()
    file_names()
    for source, title in sources():
        for part in (contents, delay, sizes, switching):
            part(source, title)
        # That one cannot get into a running process.
        if title != "inprocess":
            threads(source, title)
        if title == "kernel":
            groups()
    tap.finish()


main()
