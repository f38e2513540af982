#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
# needs: fuzz/perf_file_fuzz
"""Fuzz the perf.data reader under ASan and UBSan.

FUZZ_SECONDS asks for a longer run, from a random seed.
"""

import os
import re
import struct
import subprocess
from pathlib import Path

import perfdata as pd
import tap
from perfdata import record, words

MAX_LENGTH = 8192
ALL_FIELDS = (1 << 24) - 1


def seeds() -> list[bytes]:
    name = pd.padded(b"/bin/name\0")
    records = b"".join(record(kind, bytes(64) + name + words(kind)) for kind in range(1, 22)
                       if kind != pd.SAMPLE)
    records += record(pd.SAMPLE, words(0x1000, 5)) + record(pd.FINISHED_ROUND)
    trace = record(71, words(8, 0, 0, 0, 0)) + bytes(8)
    empty_sample = words(*[0] * 11) + struct.pack("<II", 4, 0) + words(*[0] * 12)
    event = pd.attr(pd.IP | pd.TIME)
    found = [
        mode(attr, body)
        for mode in (pd.file_mode, pd.pipe_mode)
        for attr, body in (
            (event, records + trace),
            (event, pd.compressed(pd.COMPRESSED, records, 50)),
            (event, pd.compressed(pd.COMPRESSED2, records, 50)),
            (pd.attr(ALL_FIELDS, regs=0xFF), record(pd.SAMPLE, empty_sample)),
        )
    ]
    for output in ("own.data", "-"):
        done = subprocess.run([pd.PMU_USER, "record", "--no-module", "-b", "-o", output, "true"],
                              capture_output=True, check=True)
        found.append(done.stdout or Path(output).read_bytes())
    return found + [path.read_bytes() for path in Path(os.environ["CAPTURES"]).glob("*/*.data")]


def main() -> None:
    Path("corpus").mkdir()
    for number, seed in enumerate(seeds()):
        Path(f"corpus/{number}").write_bytes(seed[:MAX_LENGTH])
    seconds = os.environ.get("FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-runs=8000", "-seed=1"]
    build = os.environ["BUILD"]
    done = subprocess.run([f"{build}/fuzz/perf_file_fuzz", *length, f"-max_len={MAX_LENGTH}",
                           "-timeout=60", f"-artifact_prefix={build}/perf_file-", "corpus"],
                          capture_output=True, text=True, errors="replace", check=False)
    tap.check("no fault, leak or hang", done.returncode == 0, done.stderr[-5000:])
    reached = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", done.stderr)
    tap.check("the inputs get well into the reader", reached and int(reached[2]) > 500, reached)
    tap.diag(reached[0] if reached else "")
    tap.finish()


main()
