#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user with the kernel's branches: record, wrap, status, and validate against live text."""
# x86 only: there are no kernel windows on arm64

import json
import os
import shutil
import struct
from pathlib import Path

import tap
from perfdata import dump
from validation import entry_words, is_right, plant, run, validate

LOAD = [Path(os.environ["BUILD"]) / "workloads/kernel_load", "150"]
RECORD = ["pmu-user", "record", "-c", "1000003"]
DATA = Path("perf.data")
PARAMETER = Path("/sys/module/pmu_ext/parameters/kernel_windows")
AUTOFDO_LINES = (["-e", "BR_INST_RETIRED.NEAR_TAKEN:k"],
                 ["--pfm-events", "RETIRED_TAKEN_BRANCH_INSTRUCTIONS:k"])


def says(name, status, text, *command):
    done = run(*command)
    tap.check(name, done.returncode == status and text in done.stdout + done.stderr, done)


def state():
    return json.loads(run("pmu-user", "status", "--json").stdout)["module"]["kernel_windows"]


def modes_of(recording):
    """Those of the branches; True stands for the kernel."""
    return {int(entry["to"], 16) >= 1 << 63 for sample in dump(recording).samples
            for entry in sample["branches"]}


def refusals():
    run("reload-module")
    tap.check_equal("status: they are off by default", "off", state())
    for options in (["-j", "any,k"], ["-e", "cycles:k", "-b"], ["-e", "ext_lbr//k", "-b", "-a"]):
        says(f"off: {' '.join(options)} is refused", 2, f"echo 1 | sudo tee {PARAMETER}",
             *RECORD, *options, "true")
    says("off: -j any,u,k records user code, and says so", 0,
         "warning: only user code gets branch stacks: the kernel's branches need the module's "
         "parameter kernel_windows", *RECORD, "-j", "any,u,k", "true")
    PARAMETER.write_text("1")
    tap.check_equal("status: the parameter turns them on", "on", state())
    says("an ordinary user is refused", 2, "need root or CAP_PERFMON",
         "as-user", *RECORD, "-j", "any,k", "true")
    says("so is a k filter beside the u modifier", 2, "which the u modifier leaves out",
         *RECORD, "-e", "cycles:u", "-j", "any,k", "true")


def lines():
    both = ["sh", "-c", f"{LOAD[0]} 100 file; {LOAD[0].parent}/spin_for 50"]
    for options, modes, text in ((["-j", "any,k"], {True}, "of the kernel"),
                                 (["-j", "any,u,k"], {False, True}, "of user code and the kernel")):
        says(f"{options[1]} is recorded", 0, f"branch stacks {text} from the pmu_ext module",
             *RECORD, *options, *both)
        tap.check_equal("with branches of those modes", modes, modes_of(DATA))
    report = validate(DATA)
    tap.check("both kinds validate", is_right(report, source=200), report)
    for event in AUTOFDO_LINES:
        says(f"wrap serves Linux's line with {event[0]}", 0, "branch stacks of the kernel",
             "pmu-user", "wrap", "perf", "record", *event, "-a", "-N", "-b", "-c", "500009",
             "-o", DATA, "--", *LOAD, "pipe")
        tap.check_equal("with the kernel's branches alone", {True}, modes_of(DATA))


def narrow_filter():
    """The way between two calls leads through perf core's own static key."""
    run(*RECORD, "-e", "cycles:k", "-j", "any_call,any_ret", *LOAD, "pipe", "fork")
    report = validate(DATA)
    tap.check("a narrower filter validates", is_right(report, source=200, run=200), report)


def record_in_module():
    """A file load on overlayfs, which is a module."""
    for folder in ("lower", "upper", "work", "merged"):
        Path(folder).mkdir()
    run("mount", "-t", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work", "o", "merged")
    done = run(*RECORD, "-e", "cycles:k", "-j", "any,save_type", "-g", "-I", "-o", DATA.resolve(),
               *LOAD, "file", "file", "pipe", cwd="merged")
    run("umount", "merged")
    tap.check("cycles:k is recorded", not done.returncode, done)


def plant_faults(place, start, end, samples):
    def is_direct(entry):
        return start <= int(entry["from"], 16) < end and entry["type"] == "cond"

    sample, index = next((sample, index) for sample in samples
                         for index, entry in enumerate(sample["branches"]) if is_direct(entry))
    source, target = entry_words(sample, index)
    report = validate(plant(DATA, sample, [source, target], [source, target + 1]))
    tap.check(f"a wrong target in {place} is found",
              report["status"] == 1 and report["checks"]["target"]["wrong"] == 1, report)
    report = validate(plant(DATA, sample, [source, target], [source, 0x401000]))
    tap.check("and so is one in user space",
              report["status"] == 1 and "ran in the kernel" in str(report["faults"]), report)


def unchecked(name, cause, report):
    tap.check(name, report["status"] == 4 and report["unchecked"]["kernel"] and
              "warning: kernel code is not checked" in report["stderr"] and
              cause in report["stderr"], report)


def validation():
    record_in_module()
    recording = dump(DATA)
    maps = {item["filename"]: (start := int(item["start"], 16), start + int(item["len"], 16))
            for item in recording.of_kind("MMAP")}
    listed = {f"[{row[0]}]": int(row[5], 16)
              for row in map(str.split, Path("/proc/modules").read_text().splitlines())}
    tap.check_equal("every module has its mapping", listed,
                    {name: maps[name][0] for name in maps if name != "[kernel.kallsyms]_text"})
    report = validate(DATA)
    tap.check("every entry is checked, and is right",
              is_right(report, source=report["entries"], run=500, ip=20, type=500, registers=20,
                       call_chain=20), report)
    for place in ("[kernel.kallsyms]_text", "[overlay]"):
        plant_faults(place, *maps[place], recording.samples)

    DATA.chmod(0o644)
    done = run("as-user", "pmu-user", "validate", "--json", DATA)
    unchecked("an ordinary user is told why nothing is checked", "needs root",
              {**json.loads(done.stdout), "status": done.returncode, "stderr": done.stderr})
    old = Path(shutil.copy(DATA, "old.data"))
    os.utime(old, (0, 0))
    unchecked("a file from before the boot is not checked", "another boot", validate(old))
    text = maps["[kernel.kallsyms]_text"][0]
    old.write_bytes(DATA.read_bytes().replace(struct.pack("<Q", text) + b"[kernel",
                                              struct.pack("<Q", text + (2 << 20)) + b"[kernel"))
    unchecked("nor one whose kernel lay elsewhere", "another boot", validate(old))
    old.write_bytes(DATA.read_bytes().replace(b"[overlay]", b"[overlax]"))
    report = validate(old)
    tap.check("a module that has gone is named, and the rest is checked",
              is_right(report, source=100) and "[overlax] is no longer loaded" in report["stderr"],
              report)


refusals()
lines()
narrow_filter()
validation()
run("reload-module")
tap.finish()
