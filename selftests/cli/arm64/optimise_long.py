#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
# timeout: 3600
"""Stock perf records in arm64 guests, and BOLT and clang optimise with that on this machine.

In the guest an instruction takes a nanosecond, so the samples do not depend on the load here.
"""

import os
import re
import subprocess
from pathlib import Path

import perfdata as pd
from optimisers import FLAGS, LLVM, SOURCES, build, export, perf2bolt, profgen
from tap import check, check_equal, diag, finish
from validation import is_right, run, validate

SELFTESTS = Path(os.environ["ROOT"], "selftests")
GUEST = subprocess.check_output([SELFTESTS / "setup/arm64-root"], text=True).strip()
SIGNED = ["--target=aarch64-linux-gnu", "-mbranch-protection=standard"]
ROUNDS = {"ROUNDS": "30000"}
LUA_SCALE = 20
# As bench/accuracy_bench.sh has it for x86.
LEAST_OVERLAP = 84
os.environ["PATH"] += f":{LLVM}"


def record(options, **lines):
    """Each line is the rest of a perf record, and its name that of the file."""
    script = Path("guest.sh").absolute()
    script.write_text(f"set -e\ncd '{Path.cwd()}'\n" + "".join(
        f"ROUNDS={ROUNDS['ROUNDS']} perf record -q -N --no-bpf-event -b -o /tmp/perf.data {line}\n"
        f"cp /tmp/perf.data {name}.data\n" for name, line in lines.items()))
    done = run(SELFTESTS / "qemu/run", *options.split(), "--icount", "--timeout", 1500, "--share",
               ".", "--", SELFTESTS / "lib/run-each", 1500, script)
    if not check(f"recorded with {options}",
                 not done.returncode and all(Path(f"{name}.data").exists() for name in lines),
                 done):
        finish()
    for name in lines:
        report = validate("--symfs", symfs(), f"{name}.data")
        check(f"{name}: {report['entries']} entries in {report['samples']} samples are true, "
              "and the stacks full", is_right(report, source=2000, run=2000) and
              report["entries"] > 0.95 * 32 * report["samples"], report)


def symfs():
    """The guest's libraries, and the programs that were built here."""
    root = Path("root")
    if not root.exists():
        here = root / Path.cwd().relative_to("/")
        here.parent.mkdir(parents=True)
        here.symlink_to(Path.cwd())
        for library in Path(GUEST, "lib/aarch64-linux-gnu").iterdir():
            (root / library.name).symlink_to(library)
    return root


def output(*command):
    done = run("qemu-aarch64", "-L", GUEST, "-cpu", "max,pauth-impdef=on", *command,
               env={**os.environ, **ROUNDS})
    return done.stdout if done.stdout and not done.returncode else f"failed: {done}"


def overlap(exact, sampled):
    return float(run(SELFTESTS / "tools/fdata-overlap", exact, sampled).stdout.split()[-1])


def exported_fdata(name, binary):
    return perf2bolt(binary, "-pa", "-p", export("bolt", binary, f"{name}.data"))


def test_perf2bolt(name, binary):
    """Leaves the profile in NAME.fdata."""
    done = run(LLVM / "perf2bolt", binary, "-p", f"{name}.data", "-o", f"{name}.fdata")
    mismatch = re.search(r"traces mismatching.* \((\S+)%\)", done.stdout)
    check(f"{name}: perf2bolt finds that the stacks match the code",
          not done.returncode and mismatch and float(mismatch[1]) < 0.1, done)
    check_equal(f"{name}: export gives the same profile",
                sorted(Path(f"{name}.fdata").read_text().splitlines()),
                exported_fdata(name, binary))


def test_bolt(name, binary, *arguments):
    done = run(LLVM / "llvm-bolt", binary, "-data", f"{name}.fdata", "-o", f"{name}.bolt",
               "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
               "-split-all-cold", "-dyno-stats")
    taken = re.search(r": taken branches \((\S+)%\)", done.stdout)
    check(f"{name}: llvm-bolt expects {taken and taken[1]}% taken branches",
          not done.returncode and taken and float(taken[1]) < 0, done)
    check_equal(f"{name}: and its program gives the same output", output(binary, *arguments),
                output(f"./{name}.bolt", *arguments))


def test_autofdo(name, binary):
    """Returns the profile that llvm-profgen makes through perf, and the one through export."""
    direct = profgen(binary, f"--perfdata={name}.data", with_perf=True)
    exported = profgen(binary, f"--perfscript={export('profgen', binary, f'{name}.data')}")
    Path(f"{name}.prof").write_text("\n".join(exported) + "\n")
    done = run(LLVM / "clang", *FLAGS, *SIGNED, "-fsample-profile-use-profi",
               f"-fprofile-sample-use={name}.prof", "-Rpass-analysis=sample-profile",
               "-o", f"{name}.fdo", SOURCES / "calc.c", SOURCES / "prog.c")
    applied = len(re.findall(r"Applied [1-9]\d* samples", done.stderr))
    check(f"{name}: clang applies llvm-profgen's profile in {applied} places", applied > 20, done)
    check_equal(f"{name}: and its program gives the same output", output(binary),
                output(f"./{name}.fdo"))
    return direct, exported


def test_usual(name, binary):
    test_perf2bolt(name, binary)
    test_bolt(name, binary)
    check_equal(f"{name}: through perf, llvm-profgen's profile is the same",
                *test_autofdo(name, binary))


def test_packed(name, binary):
    """lld puts code straight behind data. The tools may then need export, as the manual says."""
    fdata = exported_fdata(name, binary)
    Path(f"{name}.fdata").write_text("\n".join(fdata) + "\n")
    test_bolt(name, binary)
    direct, exported = test_autofdo(name, binary)
    diag(f"{name}: through perf, llvm-profgen gives the same: {direct == exported}; "
         f"perf2bolt: {perf2bolt(binary, '-p', f'{name}.data', with_perf=True) == fdata}")


def test_small_pages(usual, packed):
    subprocess.run([SELFTESTS / "workloads/lua/build", "lua"], check=True,
                   env={**os.environ, "ARCH": "arm64"})
    lua = [Path("lua/lua-bench").absolute(), "lua/bench.lua", LUA_SCALE]
    line = " ".join(map(str, lua))
    record("--kernel arm64-6.12", lua=f"-F 4000 {line}",
           balanced=f"-F 4000 -e ext_lbr/balance/u {line}",
           usual4=f"-F 10000 {usual}", packed4=f"-F 10000 {packed}")
    test_perf2bolt("lua", lua[0])
    test_bolt("lua", *lua[:2], 1)
    test_usual("usual4", usual)
    test_packed("packed4", packed)

    run(SELFTESTS / "tools/exact-profile", "exact.fdata", *lua).check_returncode()
    run(LLVM / "perf2bolt", lua[0], "-p", "balanced.data", "-o", "balanced.fdata")
    for name in "lua", "balanced":
        percent = overlap("exact.fdata", f"{name}.fdata")
        check(f"{name}: the profile overlaps the exact one by {percent}%", percent >= LEAST_OVERLAP)
    other = [lua[0], SELFTESTS / "workloads/lua/other.lua", 1]
    run(SELFTESTS / "tools/exact-profile", "other.fdata", *other).check_returncode()
    percent = overlap("other.fdata", "lua.fdata")
    check(f"and that of another script only by {percent}%", percent < LEAST_OVERLAP)


def test_large_pages(usual, packed):
    """Without LPA2, as on servers, addresses have 47 bits."""
    record("--kernel arm64-6.12-16k --cpu lpa2=off", usual16=f"-F 10000 {usual}",
           packed16=f"-F 10000 {packed}")
    starts = [int(item["start"], 16) | int(item["pgoff"], 16)
              for item in pd.dump("packed16.data").of_kind("MMAP2")]
    check("its pages are of 16 KiB", starts and not any(start % 16384 for start in starts), starts)
    test_usual("usual16", usual)
    test_packed("packed16", packed)


Path("data.c").write_text("const char filler[6000] = { 1 };\n")
programs = (build("usual", "pie", *SIGNED).binary,
            build("packed", "pie", *SIGNED, "-fuse-ld=lld", "data.c").binary)
test_small_pages(*programs)
test_large_pages(*programs)
finish()
