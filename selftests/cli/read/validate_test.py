#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
# needs: fuzz/judge_fuzz
"""pmu-user validate FILE, on recordings made without the module and on real hardware's.

PMU_EXT_FUZZ_SECONDS asks for a longer run of the fuzzer, from a random seed.
"""

import os
import shutil
import tempfile
from pathlib import Path

import perfdata as pd
from tap import check, check_equal, finish, skip
from validation import entry_words, is_right, middle_sample, plant, run, validate

BUILD = Path(os.environ["BUILD"])
CAPTURES = Path(os.environ["CAPTURES"])
ROUNDS = 60_000_000


def record(name: str, *arguments: object) -> Path:
    run("pmu-user", "record", "--no-module", "-F", 2000, "-o", name, *arguments).check_returncode()
    return Path(name)


def check_fault(name: str, planted: Path, kind: str) -> None:
    report = validate(planted)
    check(f"{name} fails", report["status"] == 1 and report["checks"][kind]["wrong"], report)


def test_branches(program: Path) -> Path:
    data = record("branches.data", "-b", "-I", "-g", "--", program, ROUNDS)
    report = validate(data)
    check("a true recording passes",
          is_right(report, source=300, target=300, run=300, ip=10, registers=10, call_chain=10),
          report)
    with data.open() as stream:
        piped = run("pmu-user", "validate", "-", stdin=stream)
    check_equal("standard input gives the same", run("pmu-user", "validate", data).stdout,
                piped.stdout)
    check("with most checks made, it does not warn", "Only" not in piped.stdout, piped.stdout)
    compared = run(BUILD / "tools/filter-check", data)
    check("the software filter agrees with Zydis", compared.returncode == 0, compared.stdout)

    sample = middle_sample(data, "branches", 32)
    ip = int(sample["ip"], 16)
    for index in range(9):  # one round: every call, every return and the loop's branch
        source, target = old = entry_words(sample, index)
        check_fault(f"entry {index} with another target",
                    plant(data, sample, old, [source, target + 1]), "target")
    check_fault("a repeated entry", plant(data, sample, old, entry_words(sample, 1)), "run")
    check_fault("an ip before the window's end", plant(data, sample, [ip], [ip - 1]), "ip")

    planted = plant(data, sample, old, [target, target])
    fault = next(fault for fault in validate(planted)["faults"] if fault["check"] == "source")
    check_equal("a fault names its record", int(sample["offset"], 16), fault["offset"])
    text = run("pmu-user", "validate", planted).stdout
    place = fault["places"][0]
    check("and is shown disassembled",
          place["instruction"] in text and place["symbol"] in text and "FAILED" in text, text)
    return data


def test_memory(program: Path) -> None:
    data = record("memory.data", "-d", "-I", "--", program, ROUNDS)
    report = validate(data)
    check("true addresses pass", is_right(report, access=10, address=3, data_source=3), report)
    sample = middle_sample(data, "addr", len("0x1000"))
    addr = int(sample["addr"], 16)
    check_fault("another address", plant(data, sample, [addr], [addr + 8]), "address")


def test_branches_with_addresses() -> None:
    """A stack ends at a branch's target, and in awk many of those touch memory."""
    data = record("both.data", "-b", "-d", "-I", "--",
                  "awk", "BEGIN { for (i = 0; i < 3e6; i++) sum += i % 7 }")
    report = validate(data)
    check("-b -d: the address is that of the instruction at the ip",
          is_right(report, source=300, access=10, address=3), report)
    sample = middle_sample(data, "addr", len("0x1000"))
    addr = int(sample["addr"], 16)
    check_fault("-b -d: another address", plant(data, sample, [addr], [addr + 8]), "address")
    sample = next(one for one in pd.dump(data).samples[::-1]
                  if one["addr"] == "0x0" and one["branches"])
    time = sample["time"]
    check("-b -d: an address where there is no access fails",
          validate(plant(data, sample, [time, 0], [time, addr]))["status"] == 1)


def test_share(program: Path) -> None:
    """One sample is of known code, and the others are of an address that nothing maps."""
    size = program.stat().st_size
    code = pd.mapping(1, 0x10000, size, bytes(program))
    ret = 0x10000 + program.read_bytes().index(b"\xc3")

    def made(name: str, unknown: int) -> str:
        stacks = b"".join(pd.record(pd.SAMPLE, pd.words(1 << 32 | 1, 1, source, 0x99, 0))
                          for source in [ret] + [0x99] * unknown)
        Path(name).write_bytes(pd.pipe_mode(pd.attr(pd.TID | pd.BRANCH_STACK), code + stacks))
        return name

    report = validate("-i", made("few.data", 50))
    total, share = report["total"], report["checked_percent"]
    check("-i names the file, and the share of checks made is given", report["status"] == 0 and
          share == 100 * total["right"] / (total["right"] + total["unchecked"]) < 5, report)
    check("a small share is said plainly",
          f"Only {total['right']} of " in run("pmu-user", "validate", "few.data").stdout)
    check_equal("--min-checked", [(0, "ok"), (4, "too_few_checked"), (4, "too_few_checked")],
                [(found["status"], found["result"]) for least in (share, share + 0.01, "50%")
                 for found in [validate("--min-checked", least, "few.data")]])


def test_many_mappings() -> None:
    """Each child's copy of the mappings would take 1.6 GB."""
    mappings = b"".join(pd.mapping(1, page << 12, 4096, b"/x") for page in range(20000, 0, -1))
    forks = b"".join(pd.record(pd.FORK, pd.words(1 << 32 | pid, 1 << 32 | pid, 0))
                     + pd.mapping(pid, pid << 12, 4096, b"/y") for pid in range(2, 2002))
    Path("forks.data").write_bytes(pd.pipe_mode(pd.attr(pd.TID), mappings + forks))
    done = run("prlimit", f"--data={64 << 20}", "pmu-user", "validate", "forks.data")
    check("20,000 mappings and 2,000 forks fit in 64 MiB", done.returncode == 4, done)


def check_wanting(name: str, data: Path, reason: str) -> None:
    report = validate("--symfs", "root", data)
    check(name, report["status"] == 4 and report["result"] == "nothing_checked" and
          report["files"][0]["reason"] == reason, report)


def test_files(program: Path, data: Path) -> None:
    Path("root").mkdir()
    check_wanting("without the executables, nothing is checked", data, "missing")
    text = run("pmu-user", "validate", "--symfs", "root", data).stdout
    check("the missing file is named, as text", "\\x1b[31m" in text and "\x1b" not in text, text)

    moved = Path("root") / program.relative_to("/")
    moved.parent.mkdir(parents=True)
    shutil.copy("/bin/true", moved)
    check_wanting("a file with another build id is not used", data, "build_id_mismatch")
    moved.unlink()
    os.mkfifo(moved)
    check_wanting("nor is a FIFO waited for", data, "unreadable")
    program.replace(moved)
    check("--symfs finds it by its path", is_right(validate("--symfs", "root", data), source=300))
    moved.replace(Path("root") / program.name)
    check("and by its base name", is_right(validate("--symfs", "root/", data), source=300))
    test_stripped(Path("root") / program.name, data)


def test_stripped(program: Path, data: Path) -> None:
    sample = middle_sample(data, "branches", 32)
    source, target = old = entry_words(sample, 0)
    planted = plant(data, sample, old, [target, source])

    def symbol() -> object:
        return validate("--symfs", "root", planted)["faults"][0]["places"][0]["symbol"]

    named = symbol()
    build_id = run("readelf", "-n", program).stdout.split("Build ID: ")[1].split()[0]
    place = Path(".build-id", build_id[:2], build_id[2:])
    debug = Path("root/usr/lib/debug") / place.with_suffix(".debug")
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, "symbols").check_returncode()
    run("strip", program).check_returncode()
    stripped = symbol()
    Path("symbols").replace(debug)
    check("a stripped file gets its symbols from its debug file",
          named and not stripped and symbol() == named, (named, stripped, symbol()))

    cached = Path(".debug") / place / "elf"
    cached.parent.mkdir(parents=True)
    program.replace(cached)
    check("perf's cache is the last resort", is_right(validate(data), source=300))


def test_bad_input(data: Path) -> None:
    Path("cut.data").write_bytes(data.read_bytes()[:data.stat().st_size // 2])
    report = validate("cut.data")
    check("a truncated file is an error, after what was readable",
          (report["status"], report["result"]) == (2, "damaged") and report["samples"] and
          "offset" in report["stderr"], report)
    Path("empty").touch()
    for arguments, words in [
        (["absent"], "No such file"), (["empty"], "empty"), ([__file__], "perf.data"),
        (["--symfs", "absent", data], "not a directory"), ([data, data], "one FILE"),
        (["--json"], "need a FILE"), (["--trigger", "bogus"], "no trigger 'bogus'"),
        (["--trigger", "cycles", data], "takes no FILE"), (["-i", data, data], "one FILE"),
        (["--min-checked", "101", data], "not '101'"), (["--min-checked=", data], "not ''"),
        (["--min-checked", "nan", data], "not 'nan'"), (["--min-checked", "5"], "need a FILE"),
    ]:
        done = run("pmu-user", "validate", *arguments)
        check(f"refused: {words}", done.returncode == 2 and words in done.stderr, done)


def test_fuzzed() -> None:
    Path("corpus").mkdir()
    Path("code").mkdir()
    program = shutil.copy(BUILD / "workloads/known_calls", "code")
    for number, options in enumerate(["-b -I -g", "-j any_call,u", "-d -I"]):
        record(f"corpus/{number}", *options.split(), "--", program, ROUNDS // 30)
    seconds = os.environ.get("PMU_EXT_FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-runs=500", "-seed=1"]
    done = run(BUILD / "fuzz/judge_fuzz", *length, "-timeout=60",
               f"-artifact_prefix={BUILD}/judge-", "corpus", errors="replace")
    check("damaged recordings cause no fault, leak or hang", done.returncode == 0,
          done.stderr[-5000:])


def test_without_module() -> None:
    if Path("/sys/module/pmu_ext").exists():
        skip("it says how to load the module", "the module is loaded")
        return
    done = run("pmu-user", "validate")
    check("it says how to load the module",
          done.returncode == 4 and "1..0 # SKIP" in done.stdout and "insmod" in done.stderr, done)


def test_captures() -> None:
    if not CAPTURES.is_dir():
        skip("real hardware's recordings", f"{CAPTURES} is absent")
        return
    Path("nothing").mkdir()
    for name, samples, entries in [
        ("lbr/skylake-pie", 3740, 119424), ("lbr/westmere", 9232, 147712),
        ("lbr/zen4-spec", 8, 128), ("lbr/skylake-echo", 13, 416),
        ("lbr/sandybridge-raw-callchain", 513, 8208), ("lbr/arm64-hw-index", 5, 116),
        ("mem/skylake-pebs-load-latency", 14, 0), ("regs/x86_64-zstd83-pipe", 547, 0),
    ]:
        report = validate("--symfs", "nothing", CAPTURES / f"{name}.data")
        check_equal(f"{name}: without executables, every entry is unchecked",
                    (4, samples, entries, 0),
                    (report["status"], report["samples"], report["checks"]["source"]["unchecked"],
                     report["total"]["wrong"]))
    check_equal("its registers need none", 547, report["checks"]["registers"]["right"])


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["HOME"] = folder  # not perf's cache of executables
    workload = Path(shutil.copy(BUILD / "workloads/known_calls", Path.cwd() / "calls \x1b[31m"))
    branches = test_branches(workload)
    test_memory(workload)
    test_branches_with_addresses()
    test_share(workload)
    test_many_mappings()
    test_files(workload, branches)
    test_bad_input(branches)
    test_fuzzed()
    test_without_module()
    test_captures()
finish()
