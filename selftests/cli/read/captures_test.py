#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The reader against recordings from real hardware, and the counts in their manifest."""

import os
import re
from collections import Counter
from pathlib import Path

import tap
from perfdata import Dump, dump

CAPTURES = Path(os.environ["CAPTURES"])
# What lies after the last record or section of these files.
STRAY_BYTES = {"trailing-text": 143, "lbr/westmere": 8, "mem/skylake-pebs-load-latency": 4}


def manifest_rows() -> dict[str, dict[str, str]]:
    """Each row of the manifest's tables by column, under the path of its file."""
    rows, folder, titles = {}, "", []
    for line in (CAPTURES / "MANIFEST.md").read_text().splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if line.startswith("## "):
            folder = line[3:]
        elif cells[:1] == ["File"]:
            titles = cells
        elif cells and folder.endswith("/"):
            for name in re.findall(r"`([\w.-]+\.data)`", cells[0]):
                rows[folder + name] = dict(zip(titles, cells, strict=True))
    return rows


def figures(found: Dump) -> dict[str, int]:
    """What was read, under the manifest's column titles."""
    entries = [entry for sample in found.samples for entry in sample.get("branches", [])]
    return {
        "Samples": len(found.samples),
        "Entries": len(entries),
        "Mispredicted": sum(entry.get("mispredicted", False) for entry in entries),
        "All-zero": sum(entry["from"] == entry["to"] == "0x0" for entry in entries),
        "Cycle sum": sum(entry.get("cycles", 0) for entry in entries),
    }


def check_counts(name: str, row: dict[str, str], found: Dump) -> None:
    actual = figures(found) | found.summary["by_kind"] | {"records": found.summary["records"]}
    expected = {title: int(row[title]) for title in figures(found) if title in row}
    prose = " ".join(row.get(title, "") for title in ("Exercises", "Figures", "Other figures"))
    for count, what in re.findall(r"(?<!type )\b(\d+) (records|samples?|[A-Z_]{4,})\b", prose):
        if what.startswith("sample"):
            expected.setdefault("Samples", int(count))
        else:
            expected[what] = int(count)
    if expected:
        tap.check_equal(f"{name}: {', '.join(expected)}", expected,
                        {what: actual.get(what) for what in expected})


def check_registers(name: str, row: dict[str, str], found: Dump) -> None:
    stated = re.findall(r"\b(IP|SP|pc|sp|lr) (0x[0-9a-f]+)", row["Figures"])
    first = found.samples[0]["regs_user"]
    mask = found.of_kind("event")[0]["sample_regs_user"]["mask"]
    actual = [(reg, first[reg.lower()]) for reg, _ in stated]
    masks = re.findall(r"mask (0x[0-9a-f]+)", row["Figures"]) or [mask]
    tap.check_equal(f"{name}: registers", (stated, masks), (actual, [mask]))


def check_memory(name: str, found: Dump) -> None:
    parts = Counter(part for item in found.samples for part in item["data_source"].split(", "))
    expected = {"load": 14, "L1 hit": 4, "LFB hit": 5, "L2 hit": 1, "L3 hit": 4, "locked": 2,
                "TLB L2 miss": 1}
    weights = [sample["weight"] for sample in found.samples]
    tap.check_equal(f"{name}: sources", expected, {part: parts[part] for part in expected})
    tap.check_equal(f"{name}: weights", (70, 249, 1725), (min(weights), max(weights), sum(weights)))


def check_file(name: str, row: dict[str, str]) -> None:
    found = dump(CAPTURES / name)
    stray = next((size for part, size in STRAY_BYTES.items() if part in name), 0)
    warning = f"warning: ignored {stray} bytes" if stray else ""
    quiet = warning in found.errors if warning else not found.errors
    if not tap.check(f"{name} opens", found.status == 0 and quiet, found.errors):
        return
    check_counts(name, row, found)
    if name.startswith("regs/"):
        check_registers(name, row, found)
    if name.startswith("mem/"):
        check_memory(name, found)
    data = (CAPTURES / name).read_bytes()
    tap.check_equal(f"{name} sorted, from standard input", [found.summary],
                    dump(data, "--summary", "--sort").of_kind("summary"))
    # An odd length, in the records: a pipe that ends between two records is whole.
    last = int([item for item in found.objects if "offset" in item][-1]["offset"], 16)
    cut = dump(data[: last + 3], "--summary")
    tap.check(f"{name} cut short", cut.status == 2 and f"offset {last + 3:#x}" in cut.errors, cut)


def main() -> None:
    if not (CAPTURES / "MANIFEST.md").exists():
        tap.skip_all(f"no recordings in {CAPTURES}")
    rows = manifest_rows()
    on_disk = {str(path.relative_to(CAPTURES)) for path in CAPTURES.glob("*/*.data")}
    tap.check_equal("the manifest names every recording", on_disk, set(rows))
    for name, row in rows.items():
        check_file(name, row)
    tap.finish()


main()
