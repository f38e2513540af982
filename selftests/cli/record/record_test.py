#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user record on this machine, through the kernel and by tracing; stock perf judges."""

import os
import pty
import re
import resource
import signal
import subprocess
from pathlib import Path

import tap
from perfdata import PMU_USER, dump
from recording import DATA, FOREVER, SPIN, clean, has_samples, record, run, wait_until

OLD = Path("perf.data.old")


def check_file(name: str, in_spin: float = 0.5) -> None:
    """Both readers find the same samples, and perf finds that share of them in the workload."""
    ours, perf = dump(DATA), run("perf", "script", "-G", "-F", "ip,sym")
    lines = [line.split() for line in perf.stdout.splitlines()]
    same = sorted(item["ip"][2:] for item in ours.samples) == sorted(line[0] for line in lines)
    in_workload = sum(line[1] == "spin" for line in lines)
    enough = lines and in_workload >= len(lines) * in_spin
    tap.check(name, ours.status == perf.returncode == 0 and same and enough,
              f"{len(ours.samples)} samples, {in_workload} of {len(lines)} in spin()\n"
              + ours.errors + perf.stderr)


def contents(source: list[str], title: str) -> None:
    done = record(*source, "-g", "-Iax,ip", "--", "sh", "-c", f"{SPIN} 200 & {SPIN} 200; wait")
    count = re.search(r"wrote (\d+) samples to perf.data", done.stderr)
    found = dump(DATA)
    tap.check(f"{title}: says what it wrote", count and int(count[1]) == len(found.samples), done)
    check_file(f"{title}: perf reads the file")
    tap.check(f"{title}: children are followed", len({item["pid"] for item in found.samples}) > 1)
    tap.check(f"{title}: -I", all(item["regs_intr"]["ip"] == item["ip"] for item in found.samples))
    build_id = run("readelf", "-n", SPIN).stdout.split("Build ID: ")[1].split()[0]
    listed = run("perf", "buildid-list").stdout
    tap.check(f"{title}: build id", f"{build_id} {os.path.realpath(SPIN)}" in listed, listed)
    tap.check_equal(f"{title}: the file is private", 0o600, DATA.stat().st_mode & 0o777)

    piped = subprocess.run([PMU_USER, "record", *source, "-o", "-", "sh", "-c",
                            f"echo hello; {SPIN} 100"], capture_output=True, check=False)
    DATA.write_bytes(piped.stdout)
    check_file(f"{title}: -o - writes a pipe")
    tap.check(f"{title}: with the command's output kept out", b"hello\n" in piped.stderr)


def exit_status(source: list[str], title: str) -> None:
    for command, status in ((["true"], 0), (["sh", "-c", "exit 7"], 7),
                            (["sh", "-c", "kill -SEGV $$"], 139), (["no-such-program"], 127),
                            (["/dev/null"], 126)):
        done = record(*source, "--", *command)
        tap.check(f"{title}: exits {status} for {command}", done.returncode == status, done)
    state = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd"]
    tap.check_equal(f"{title}: the command's signals, limits and files are its own",
                    run(*state).stdout, record(*source, *state).stdout)


def old_files(source: list[str], title: str) -> None:
    clean()
    record(*source, "no-such-program")
    tap.check_equal(f"{title}: a failed start leaves no file", [], list(Path().glob("perf.data*")))
    DATA.write_text("last")
    OLD.write_text("older")
    record(*source, "no-such-program")
    tap.check_equal(f"{title}: and loses none", {DATA: "last", OLD: "older"},
                    {path: path.read_text() for path in Path().glob("perf.data*")})
    record(*source, "true")
    tap.check_equal(f"{title}: an existing file is kept as .old", ("last", 0),
                    (OLD.read_text(), dump(DATA).status))
    Path("perf.data.link").symlink_to(DATA)
    run("sh", "-c", 'exec "$@" 2>&-', "sh", PMU_USER, "record", *source, "-operf.data.link", "true")
    tap.check(f"{title}: also through a link, and with standard error closed",
              Path("perf.data.link").is_symlink() and dump(OLD).status == dump(DATA).status == 0)
    tap.check_equal(f"{title}: -o /dev/null", 0, record(*source, "-o/dev/null", "true").returncode)


def interruptions(source: list[str], title: str) -> None:
    clean()
    pid, terminal = pty.fork()
    if not pid:
        os.execv(PMU_USER, [PMU_USER, "record", *source, *FOREVER])
    wait_until(has_samples)
    os.write(terminal, b"\x03")
    tap.check_equal(f"{title}: Ctrl-C", 130, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os.close(terminal)
    check_file(f"{title}: Ctrl-C leaves a valid file")

    clean()
    with subprocess.Popen([PMU_USER, "record", "-q", *source, *FOREVER]) as process:
        wait_until(has_samples)
        process.terminate()
    tap.check_equal(f"{title}: SIGTERM reaches the command", 143, process.returncode)
    check_file(f"{title}: and leaves a valid file")


def attaching(source: list[str], title: str) -> None:
    with subprocess.Popen(FOREVER) as target:
        for number, status in ((signal.SIGINT, 0), (signal.SIGKILL, -9)):
            clean()
            with subprocess.Popen([PMU_USER, "record", "-q", *source, f"-p{target.pid}"]) as ours:
                wait_until(has_samples)
                ours.send_signal(number)
            tap.check_equal(f"{title}: -p ends at {number.name}, and the process goes on",
                            (status, None), (ours.returncode, target.poll()))
            check_file(f"{title}: -p leaves a valid file after {number.name}")
        clean()
        waiter = f"until {PMU_USER} dump 2>&1 | grep -c ^SAMPLE | grep -q ..; do sleep .1; done"
        done = record(*source, f"-p{target.pid}", "sh", "-c", waiter + "; exit 5")
        tap.check(f"{title}: -p with a command lasts as long as that", done.returncode == 5, done)
        tap.check_equal(f"{title}: and records only the process", {target.pid},
                        {item["pid"] for item in dump(DATA).samples})
        clean()
        with subprocess.Popen([PMU_USER, "record", "-q", *source, f"-p{target.pid}"]) as ours:
            wait_until(has_samples)
            target.kill()
        tap.check_equal(f"{title}: -p ends with the process", 0, ours.returncode)


def no_room(source: list[str], title: str) -> None:
    done = record(*source, "-o", "/dev/full", "sh", "-c", "sleep 0.3; echo done")
    tap.check_equal(f"{title}: the command outlives a failed recording", "done\n", done.stdout)
    tap.check(f"{title}: a full disk", done.returncode == 2
              and "cannot write /dev/full: No space left on device" in done.stderr, done)
    done = subprocess.run([PMU_USER, "record", *source, "-I", SPIN, "500"], check=False,
                          capture_output=True, text=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999,) * 2))
    tap.check(f"{title}: a file limit", done.returncode == 2 and "too large" in done.stderr, done)
    # It may hold only the program's start, or one CPU's samples without another's mappings.
    check_file(f"{title}: what fitted is a valid file", in_spin=0)


def bad_usage() -> None:
    for arguments, message in (
        ("", "nothing to record"),
        ("-F 0 true", "-F must be a number"),
        ("-c 1e6 true", "-c must be a number"),
        ("-F 9 -c 9 true", "cannot both"),
        ("-j calls true", "'calls' is not a branch filter"),
        ("-Iax,r16 true", "'r16' is not a register"),
        ("-e nonsense true", "no event or PMU 'nonsense'"),
        ("-e cycles:z true", "the modifiers are"),
        ("-m 1X true", "-m takes pages"),
        ("-S true", "need a trace event"),
        ("-p 4194305", "4194305"),
        ("-o no/folder true", "cannot create no/folder"),
        ("--no-module -a true", "tracing cannot serve -a"),
        ("--no-module -e faults true", "takes one event"),
        ("--no-module -e ext_none/loads/ -d true", "takes one event, such as cycles"),
        ("--no-module -e cycles:k -b true", "user code alone"),
        ("--no-module -e ext_lbr/trigger=branches/ -b true", "no term 'trigger' without the"),
        ("--no-module -e ext_lbr/depth=128/ -b true", "at most 127"),
    ):
        done = record(*arguments.split())
        tap.check(f"refuses '{arguments}'", done.returncode == 2 and message in done.stderr, done)


def sources() -> None:
    done = record("-e", "cycles:u", "-j", "any,u", SPIN, "100")
    tap.check("-b finds a source, and names it", "branch stacks from " in done.stderr, done)
    done = record("--no-module", "-b", "-e", "ext_lbr/depth=5/u", SPIN, "100")
    depths = [len(item["branches"]) for item in dump(DATA).samples]
    tap.check("--no-module takes ext_lbr's terms", "no module" in done.stderr and max(depths) == 5)
    done = record("--no-module", "-d", SPIN, "100")
    tap.check("--no-module -d", "data addresses from " in done.stderr
              and any(item["addr"] != "0x0" for item in dump(DATA).samples), done)


def main() -> None:
    bad_usage()
    sources()
    for source, title in ((["-e", "cpu-clock:u"], "kernel"), (["--no-module"], "traced")):
        if title == "kernel" and run("perf", "stat", *source, "true").returncode:
            tap.skip(title, "perf_event_open is refused here; the guest tests cover it")
            continue
        for part in (contents, exit_status, old_files, interruptions, attaching, no_room):
            part(source, title)
    tap.finish()


main()
