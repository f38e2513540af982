#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Profiles made with no perf, by export and by the stand-in, equal those made through perf."""

from collections import Counter
from pathlib import Path

import perfdata as pd
from optimisers import CONTEXT_FLAGS, LINKINGS, Program, build, export, perf2bolt, profgen
from tap import check, check_equal, finish
from validation import run


def check_same(name: str, expected: list[str], actual: list[str]) -> None:
    """Two empty profiles, or two failures, are not enough."""
    check(name, expected == actual and len(expected) > 10
          and any("expression" in line for line in expected),
          (len(expected), len(actual), sorted(set(expected) ^ set(actual))[:20]))


def test_linking(linking: str) -> tuple[Program, Path]:
    program = build(linking, linking)
    binary, data = program.binary, program.record("perf.data", "-b")
    expected = perf2bolt(binary, "-p", data, with_perf=True)
    check_same(f"{linking}: export --format bolt", expected,
               perf2bolt(binary, "-pa", "-p", export("bolt", binary, data)))
    check_same(f"{linking}: perf2bolt with the stand-in", expected, perf2bolt(binary, "-p", data))
    expected = profgen(binary, f"--perfdata={data}", with_perf=True)
    check_same(f"{linking}: export --format profgen", expected,
               profgen(binary, f"--perfscript={export('profgen', binary, data)}"))
    check_same(f"{linking}: llvm-profgen with the stand-in", expected,
               profgen(binary, f"--perfdata={data}"))
    return program, data


def edge_counts(fdata: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in fdata:
        edge, _, count = line.rpartition(" ")
        counts[edge] += int(count)
    return counts


def raw_counts(lines: list[str]) -> Counter[str]:
    """Of llvm-profgen's ranges and branches, before it turns them into lines of source."""
    return edge_counts([line.replace(":", " ") for line in lines if ":" in line])


def test_merging(program: Program, first: Path) -> None:
    """Each run loads a PIE at another address."""
    binary, second = program.binary, program.record("second.data", "-b")
    apart = [edge_counts(perf2bolt(binary, "-p", data, with_perf=True)) for data in (first, second)]
    merged = export("bolt", binary, first, second)
    check_equal("bolt: two recordings add up", apart[0] + apart[1],
                edge_counts(perf2bolt(binary, "-pa", "-p", merged)))
    merged.write_text(merged.read_text().replace("f ", "F "))
    check("and would not, if runs after a return were not marked",
          apart[0] + apart[1] != edge_counts(perf2bolt(binary, "-pa", "-p", merged)))

    raw = "--skip-symbolization"
    apart = [raw_counts(profgen(binary, raw, f"--perfdata={data}", with_perf=True))
             for data in (first, second)]
    merged = export("profgen", binary, first, second)
    check("profgen: two recordings add up", all(apart) and
          apart[0] + apart[1] == raw_counts(profgen(binary, raw, f"--perfscript={merged}")))

    check_same("perf2bolt -nl with the stand-in",
               perf2bolt(binary, "-nl", "-p", first, with_perf=True),
               perf2bolt(binary, "-nl", "-p", first))


def script_with_addresses(data: Path) -> Path:
    """perf 6.1 prints a frame as a file offset, unless it knows of no mapping there."""
    script = ["perf", "script", "-F", "ip,brstack", "-i"]
    lines = run(*script, data, "--show-mmap-events").stdout.splitlines(keepends=True)
    mappings = [line for line in lines if "PERF_RECORD_MMAP" in line and " r-xp " in line]
    unmapped = bytearray(data.read_bytes())
    for found in pd.dump(data).of_kind("MMAP2"):
        at = int(found["offset"], 16) + 8
        unmapped[at : at + 8] = pd.words(1 << 32 | 1)  # another process's
    Path("unmapped.data").write_bytes(unmapped)
    Path("perf.script").write_text("".join(mappings) + run(*script, "unmapped.data").stdout)
    return Path("perf.script")


def test_contexts(linking: str) -> None:
    program = build(f"{linking}-contexts", linking, *CONTEXT_FLAGS)
    binary, data = program.binary, program.record("perf.data", "-b", "-g", "-d")
    whole = "--csspgo-preinliner=0", "--gen-cs-nested-profile=0"
    expected = profgen(binary, *whole, f"--perfscript={script_with_addresses(data)}")
    check(f"{linking}: CSSPGO has contexts from main down",
          any(line.startswith("[main:") and line.count(" @ ") > 4 for line in expected), expected)
    check_same(f"{linking}: export gives them", expected,
               profgen(binary, *whole, f"--perfscript={export('profgen', binary, data)}"))
    check_same(f"{linking}: so does the stand-in", expected,
               profgen(binary, *whole, f"--perfdata={data}"))
    check_same(f"{linking}: with which perf2bolt reads a recording made with -g and -d",
               perf2bolt(binary, "-pa", "-p", export("bolt", binary, data)),
               perf2bolt(binary, "-p", data))


made = {linking: test_linking(linking) for linking in LINKINGS}
test_merging(*made["pie"])
test_contexts("fixed")
test_contexts("pie")
finish()
