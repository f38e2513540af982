#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Stock perf records real programs through the module, and pmu-user validate judges that.

PMU_EXT_ALL_FILTERS=1 tries every combination of the branch filters, which takes minutes.
"""
# timeout: 1500

import hashlib
import itertools
import os
import re
import subprocess
import tempfile
from pathlib import Path

from tap import check, check_equal, diag, finish, skip
from validation import entry_words, is_right, middle_sample, plant, run, validate

KNOWN_CALLS = Path(os.environ["BUILD"]) / "workloads/known_calls"
DATA = Path("perf.data")
DEPTH = 32
ENTRIES = 100_000
MAX_RUNS = 20
FILTERS = ["any_call", "any_ret", "ind_call", "ind_jmp", "call", "cond"]
AWK = ["gawk", "{ for (i = 1; i <= NF; i++) n[toupper($i)] += length($i) ^ 0.5 }"
       "END { for (word in n) sum += n[word]; print length(n), sum }", "input"]
PROGRAMS = [
    ["gzip", "-c", "-n", "-9", *["input"] * 3],
    ["sort", "-k2", *["input"] * 5],
    AWK,
]


def digest(command: list[str]) -> str:
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return hashlib.sha256(output).hexdigest()


def record(options: str, command: list[str]) -> str:
    """Returns a digest of the command's output."""
    DATA.unlink(missing_ok=True)
    return digest([*f"perf record -N -B --no-bpf-event -o {DATA} {options} --".split(), *command])


def record_enough(options: str, **least: int) -> dict:
    """Returns validate's report. The input grows while nothing is wrong, but too little right."""
    for copies in 1, 4, 16:
        record(options, [*AWK[:-1], *["short"] * copies])
        report = validate(DATA)
        if is_right(report, **least) or report["total"]["wrong"]:
            break
    return report


def test_programs() -> None:
    total = 0
    for command in PROGRAMS:
        expected, entries = digest(command), 0
        # How many samples a run gives depends on the speed of the machine.
        for _ in range(MAX_RUNS):
            same = record("-b", command) == expected
            report = validate(DATA)
            entries += report["checks"]["source"]["right"]
            if entries >= ENTRIES / len(PROGRAMS) or not same or report["status"]:
                break
        diag(f"{command[0]}: {entries} entries")
        check(f"{command[0]}: the output is the same when recorded", same)
        check(f"{command[0]}: no entry is wrong", is_right(report, run=1, ip=1), report)
        check(f"{command[0]}: nearly all could be checked",
              report["checks"]["run"]["right"] >= 0.9 * report["entries"], report)
        total += entries
    check(f"that is at least {ENTRIES} entries", total >= ENTRIES, total)


def test_filters() -> None:
    filters = [*FILTERS, "any_call,any_ret", "cond,ind_jmp,call,save_type"]
    if os.environ.get("PMU_EXT_ALL_FILTERS"):
        filters = [",".join(chosen) for count in range(1, len(FILTERS) + 2)
                   for chosen in itertools.combinations(["any", *FILTERS], count)]
    least = {"source": 100, "ip": 1}
    for names in filters:
        report = record_enough(f"-j {names},u", **least)
        check(f"perf record -j {names},u", is_right(report, **least), report)


def test_memory() -> None:
    least = {"access": 50, "address": 10, "data_source": 10, "registers": 50}
    report = record_enough("-d -I", **least)
    check("perf record -d -I: addresses follow from the registers",
          is_right(report, **least) and "no_registers" not in report["unchecked"], report)


def test_report() -> None:
    record("-j any,u -F 500", [str(KNOWN_CALLS), "3000000"])
    # Given the C library too, perf would disassemble it, for most of a minute.
    copy = Path("root") / KNOWN_CALLS.relative_to("/")
    copy.parent.mkdir(parents=True)
    copy.symlink_to(KNOWN_CALLS)
    text = run("perf", "report", "-i", DATA, "--symfs", "root", "--stdio", "-n",
               "--sort", "symbol_from,symbol_to").stdout
    ours = {"dispatch", "often", "seldom", "never"}
    rows = re.findall(r"% +(\d+) +\[\.\] (\w+) +\[\.\] (\w+)", text)
    counts = {(source, target): int(count) for count, source, target in rows
              if {source, target} <= ours}
    check_equal("perf report shows the true branches, and no others",
                {("dispatch", "dispatch"), ("dispatch", "often"), ("often", "dispatch"),
                 ("dispatch", "seldom"), ("seldom", "dispatch")}, set(counts))
    ratio = counts["dispatch", "often"] / counts["dispatch", "seldom"]
    # A stack of 32 holds three or four of the one, and ten to twelve of the other.
    check("in their true proportion", 2.5 <= ratio <= 4, text)

    report = validate(DATA)
    check("validate agrees", is_right(report, source=100, ip=1), report)
    sample = middle_sample(DATA, "branches", DEPTH)
    source, target = old = entry_words(sample, 3)
    report = validate(plant(DATA, sample, old, [source, target + 1]))
    check("a planted wrong entry fails", report["status"] == 1 and
          {fault["entry"] for fault in report["faults"]} & {3}, report)
    ip = int(sample["ip"], 16)
    report = validate(plant(DATA, sample, [ip], [ip - 1]))
    check("so does a wrong ip, which is no skid even under the name cycles",
          report["status"] == 1 and report["checks"]["ip"]["wrong"] == 1, report)


def walk_stacks(recording: Path) -> tuple[int, list[str]]:
    """How many full stacks perf lists the instructions of, and where it loses the way."""
    text = run("perf", "script", "-i", recording, "-F", "ip,brstack,brstackinsn").stdout
    # A window that ends early can end beyond a branch not taken, where perf gives up.
    full = [sample for sample in text.split("\n\n") if sample.count("/-/-/-/") == DEPTH]
    complaints = re.findall(r"not reaching sample|mismatch of LBR", "".join(full))
    return sum(sample.count("insn:") > DEPTH for sample in full), complaints


def test_script() -> None:
    if os.environ.get("GUEST_ARCH") == "arm64":
        skip("perf script -F brstackinsn", "perf 6.1 knows only x86's instructions")
        return
    record("-j any,u -F 100", PROGRAMS[0])
    stacks, complaints = walk_stacks(DATA)
    check("perf script -F brstackinsn reaches the sample",
          stacks >= 3 and not complaints, (stacks, complaints))
    sample = middle_sample(DATA, "branches", DEPTH)
    source, ip = entry_words(sample, 0)[0], int(sample["ip"], 16)
    branches = {entry_words(sample, index)[0] for index in range(DEPTH)} - {ip}
    elsewhere = min(branches, key=lambda address: abs(address - ip))
    planted = plant(DATA, sample, [source, ip], [source, elsewhere])
    check("and would not, were a stack to end elsewhere", walk_stacks(planted)[1])


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    lines = [f"{n} {n * 7919 % 10007:x} word{n % 613} {n / 7:.2f}\n" for n in range(2500)]
    Path("input").write_text("".join(lines))
    Path("short").write_text("".join(lines[:600]))
    test_programs()
    test_filters()
    test_memory()
    test_report()
    test_script()
finish()
