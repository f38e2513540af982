# SPDX-License-Identifier: GPL-2.0
"""Build perf.data files byte by byte, and run pmu-user on them."""

import ctypes
import json
import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PMU_USER = os.environ["PMU_USER"]

IP, TID, TIME, BRANCH_STACK, DATA_SRC, REGS_INTR = 1, 2, 4, 1 << 11, 1 << 15, 1 << 18
COMM, SAMPLE, MMAP2, ATTR, FINISHED_ROUND, COMPRESSED, COMPRESSED2 = 3, 9, 10, 64, 68, 81, 83
LOST, FORK, LOST_SAMPLES, CALLCHAIN_DEFERRED, BUILD_ID, FEATURE = 2, 7, 13, 22, 67, 80
ADDR, CALLCHAIN, IDENTIFIER = 1 << 3, 1 << 5, 1 << 16
HOSTNAME, ARCH, GROUP_DESC, DIR_FORMAT = 3, 6, 17, 24
SAMPLE_ID_ALL = 1 << 18

Json = dict[str, Any]


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def attr(fields: int, size: int = 128, regs: int = 0, **more: int) -> bytes:
    """A cpu-clock event, which may be given a read_format, flags and a branch filter."""
    whole = struct.pack("<II", 1, size) + words(
        0, 1000, fields, more.get("read_format", 0), more.get("flags", 0), 0, 0, 0,
        more.get("branches", 0), 0, 0, regs)
    return whole.ljust(size, b"\0")[:size]


def record(kind: int, body: bytes = b"") -> bytes:
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def mapping(pid: int, start: int, size: int, name: bytes, offset: int = 0) -> bytes:
    """Of code, with no sample_id."""
    return record(MMAP2, words(pid << 32 | pid, start, size, offset, 0, 0, 0, 2 << 32 | 5)
                  + padded(name + b"\0"))


def pipe_mode(event: bytes, records: bytes) -> bytes:
    return b"PERFILE2" + words(16) + record(ATTR, event) + records


def file_mode(event: bytes, records: bytes, hostname: bytes = b"host",
              feature_number: int = HOSTNAME) -> bytes:
    start = 104 + len(event) + 16
    header = words(104, len(event) + 16, 104, len(event) + 16, start, len(records), 0, 0)
    name = padded(hostname + b"\0")
    feature = words(start + len(records) + 16, 4 + len(name)) + struct.pack("<I", len(name)) + name
    bitmap = words(1 << feature_number, 0, 0, 0)
    return b"PERFILE2" + header + bitmap + event + words(0, 0) + records + feature


def compressed(kind: int, records: bytes, piece: int) -> bytes:
    """One zstd stream, cut into records of either kind."""
    zstd = ctypes.CDLL("libzstd.so.1")
    room = ctypes.create_string_buffer(len(records) + 1024)
    size = zstd.ZSTD_compress(room, ctypes.c_size_t(len(room)), records,
                              ctypes.c_size_t(len(records)), 1)
    pieces = [room.raw[at : min(at + piece, size)] for at in range(0, size, piece)]
    if kind == COMPRESSED2:
        pieces = [words(len(data)) + padded(data) for data in pieces]
    return b"".join(record(kind, data) for data in pieces)


@dataclass
class Dump:
    """What pmu-user dump --json made of a recording."""

    status: int
    errors: str
    objects: list[Json]

    def of_kind(self, kind: str) -> list[Json]:
        return [item for item in self.objects if item["kind"] == kind]

    @property
    def samples(self) -> list[Json]:
        return self.of_kind("SAMPLE")

    @property
    def summary(self) -> Json:
        return self.of_kind("summary")[0]


def dump(source: Path | str | bytes, *options: str) -> Dump:
    """Bytes go through a pipe to standard input."""
    piped = isinstance(source, bytes)
    done = subprocess.run(
        [PMU_USER, "dump", "--json", *options, "-" if piped else str(source)],
        input=source if isinstance(source, bytes) else b"",
        capture_output=True,
        check=False,
    )
    objects = [json.loads(line) for line in done.stdout.decode().splitlines()]
    return Dump(done.returncode, done.stderr.decode(), objects)
