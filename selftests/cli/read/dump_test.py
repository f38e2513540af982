#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user dump on files that are built here: odd, damaged and hostile ones."""

import os
import pty
import select
import struct
import subprocess
import time
from pathlib import Path

import perfdata as pd
import tap
from perfdata import PMU_USER, dump, record, words
from validation import validate

EVENT = pd.attr(pd.IP | pd.TIME)
HOSTILE = b'\x1b]0;title\x07\n"\\ \xff\xc2\x9b\xe2\x80\xae caf\xc3\xa9'
TAMED = '\\x1b]0;title\\x07\\x0a"\\ \\xff\\xc2\\x9b\\xe2\\x80\\xae café'


def samples(*times: int) -> bytes:
    return b"".join(record(pd.SAMPLE, words(0x1000 + at, at)) for at in times)


def times_in(found: pd.Dump) -> list[int]:
    return [sample["time"] for sample in found.samples]


def text_of(data: bytes) -> str:
    Path("perf.data").write_bytes(data)
    return subprocess.run([PMU_USER, "dump"], capture_output=True, check=False).stdout.decode()


def check_fault(name: str, source: bytes | str, kept: list[int], message: str) -> None:
    found = dump(source)
    tap.check(name, (found.status, times_in(found)) == (2, kept) and message in found.errors, found)


def attribute_sizes() -> None:
    for size in (64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 256):
        for mode in (pd.file_mode, pd.pipe_mode):
            found = dump(mode(pd.attr(pd.IP | pd.TIME, size), samples(1, 2)))
            tap.check_equal(f"an attr of {size} bytes in {mode.__name__}", (0, size, [1, 2]),
                            (found.status, found.of_kind("event")[0]["size"], times_in(found)))


def fields_by_name() -> None:
    event = pd.attr(pd.BRANCH_STACK | pd.DATA_SRC | pd.REGS_INTR, regs=0x810101)
    load_l3_hitm_locked = 2 | (0x42 << 5) | (0x10 << 19) | (2 << 24)
    mispredicted_call = 1 | (7 << 4) | (4 << 20)
    body = words(1, 0xA0, 0xB0, mispredicted_call, load_l3_hitm_locked, 2, 1, 2, 8, 15)
    text = text_of(pd.file_mode(event, record(pd.SAMPLE, body)))
    for line in ("sample_regs_intr: mask=0x810101 names=ax,ip,r8,r15",
                 "regs_intr: abi=64 ax=0x1 ip=0x2 r8=0x8 r15=0xf",
                 'data_source="load, L3 hit, snoop hitm, locked"',
                 "0: from=0xa0 to=0xb0 type=call mispredicted=true cycles=7"):
        tap.check(f"prints {line}", line in text, text)


def compression() -> None:
    many = list(range(1, 30000))
    for kind in (pd.COMPRESSED, pd.COMPRESSED2):
        packed = pd.compressed(kind, samples(*many), 1001)
        for mode in (pd.file_mode, pd.pipe_mode):
            found = dump(mode(EVENT, packed))
            tap.check(f"type {kind} in {mode.__name__}, with records that span pieces",
                      found.status == 0 and times_in(found) == many, found.errors)
    check_fault("zstd that is not", pd.pipe_mode(EVENT, samples(1) + record(81, b"x" * 16)), [1],
                "corrupt compressed data at offset 0xb0")
    check_fault("zstd that ends inside a record",
                pd.pipe_mode(EVENT, pd.compressed(81, samples(1, 2)[:-4], 999)), [1], "truncated")


def sorting() -> None:
    end = record(pd.FINISHED_ROUND)
    data = pd.pipe_mode(EVENT, samples(3, 1) + end + samples(5, 2) + end + samples(6, 4))
    tap.check_equal("file order by default", [3, 1, 5, 2, 6, 4], times_in(dump(data)))
    tap.check_equal("--sort", [1, 2, 3, 4, 5, 6], times_in(dump(data, "--sort")))


def damage() -> None:
    for mode in (pd.file_mode, pd.pipe_mode):
        whole = mode(EVENT, samples(1, 2, 3))
        second = whole.index(samples(2))

        def patched(header: bytes, data: bytes = whole, at: int = second) -> bytes:
            return data[:at] + header + data[at + len(header) :]

        for name, data, kept, message in (
            ("cut in a record", whole[: second + 9], [1], f"truncated at offset {second + 9:#x}"),
            ("cut in the header", whole[:12], [], "truncated at offset 0xc"),
            ("a size of 0", patched(struct.pack("<IHH", 9, 0, 0)), [1], f"offset {second:#x}"),
            ("a wild type", patched(b"\0\0\0\x7f"), [1], f"corrupt record at offset {second:#x}"),
            ("a bad record is passed over", patched(b"\x0a"), [1, 3], f"offset {second:#x}"),
        ):
            check_fault(f"{mode.__name__}: {name}", data, kept, message)
    whole = pd.file_mode(EVENT, samples(1, 2))
    check_fault("cut in the features", whole[:-4], [1, 2], "truncated at offset")
    check_fault("never finished", whole[:48] + words(0) + whole[56:-28], [1, 2], "never finished")
    check_fault("empty", b"", [], "is empty")
    check_fault("text", b"hello, world\n" * 9, [], "not a perf.data")
    check_fault("big-endian", b"2ELIFREP" + whole[8:], [], "big-endian")
    check_fault("absent", "absent.data", [], "absent.data: cannot open: No such file")
    check_fault("a folder", ".", [], "is a directory")
    Path("data").write_bytes(whole)
    tap.check_equal("the folder of perf record --kcore", [1, 2], times_in(dump(".")))

    found = dump(pd.pipe_mode(EVENT, samples(1)) + b"[ perf record: Woken up 1 times ]\n")
    tap.check("perf's messages after a pipe are a warning",
              (found.status, times_in(found)) == (0, [1]) and "warning" in found.errors, found)


def trailing_bytes() -> None:
    whole = pd.file_mode(EVENT, samples(1, 2))
    tap.check_equal("a whole file gives no warning", "", dump(whole).errors)
    found = dump(whole + whole)
    tap.check("bytes after a file's end are a warning",
              (found.status, times_in(found)) == (0, [1, 2])
              and f"{len(whole)} bytes after the end of the recording, at offset {len(whole):#x}"
              in found.errors, found)


def branch_counters() -> None:
    """Events 0 and 1 are a group in which only the second asks for counters."""
    fields = pd.IDENTIFIER | pd.BRANCH_STACK
    others = b"".join(record(pd.ATTR, pd.attr(fields, branches=asked) + words(number))
                      for number, asked in ((11, 1 << 19), (12, 0)))
    group = record(pd.FEATURE, words(pd.GROUP_DESC) + struct.pack("<II8sII", 1, 8, b"{}", 0, 2))
    stacks = b"".join(record(pd.SAMPLE, words(number, 1, 0xA0, 0xB0, 0, *counters))
                      for number, counters in ((10, [5]), (11, [6]), (12, [])))
    found = dump(pd.pipe_mode(pd.attr(fields) + words(10), others + group + stacks))
    tap.check_equal("branch counters are in every sample of the group, and in no other",
                    (0, ["0x5", "0x6", None]),
                    (found.status, [one["branches"][0].get("counters") for one in found.samples]))


def deferred_chains() -> None:
    kernel, user, deferred = (2**64 - context for context in (128, 512, 640))
    event = pd.attr(pd.IP | pd.TID | pd.TIME | pd.CALLCHAIN, flags=pd.SAMPLE_ID_ALL | 3 << 38)

    def sample(tid: int, at: int, *chain: int) -> bytes:
        return record(pd.SAMPLE, words(0xA0, tid << 32, at, len(chain), *chain))

    def rest(tid: int, at: int, cookie: int, *ips: int) -> bytes:
        return record(pd.CALLCHAIN_DEFERRED, words(cookie, len(ips), *ips, tid << 32, at))

    data = pd.pipe_mode(event, sample(1, 1, kernel, 0xF0, deferred, 7) + sample(2, 2, deferred, 7)
                        + sample(1, 3, deferred, 7) + rest(1, 4, 7, 0xA0, 0xB0)
                        + rest(2, 5, 7, 0xC0) + sample(1, 6, deferred, 8))

    def chains(found: list[pd.Json]) -> list[tuple[list[int], str | None]]:
        return [([int(ip, 16) for ip in one["callchain"]], one.get("cookie")) for one in found]

    found = dump(data)
    tap.check_equal("a cookie is no address, and its record has the frames",
                    [([deferred], "0x8"), ([0xA0, 0xB0], "0x7"), ([0xC0], "0x7")],
                    chains(found.samples[-1:] + found.of_kind("CALLCHAIN_DEFERRED")))
    tap.check("the flags have names", "defer_output" in found.of_kind("event")[0]["flags"], found)
    tap.check_equal("--sort joins the parts of a thread's chain",
                    [([kernel, 0xF0, user, 0xA0, 0xB0], None), ([user, 0xC0], None),
                     ([user, 0xA0, 0xB0], None), ([deferred], "0x8")],
                    chains(dump(data, "--sort").samples))
    Path("deferred.data").write_bytes(data)
    report = validate("deferred.data")
    tap.check_equal("validate judges joined chains, and says why not the last", (1, 1),
                    (report["checks"]["call_chain"]["wrong"], report["unchecked"].get("deferred")))


def losses() -> None:
    event = pd.attr(pd.TIME, read_format=1 << 4, flags=pd.SAMPLE_ID_ALL)
    ring = record(pd.LOST, words(0, 30, 5))
    at_end = record(pd.LOST_SAMPLES, words(32, 0))
    filtered = struct.pack("<IHH", pd.LOST_SAMPLES, 1 << 15, 24) + words(900, 0)
    for name, records, expected in (
        ("the ring's", ring, 30),
        ("perf's total repeats it, and adds the last", ring + at_end, 32),
        ("the hardware's are others", ring + record(pd.LOST_SAMPLES, words(4, 6)) + at_end, 36),
        ("a filter loses nothing", ring + filtered, 30),
    ):
        tap.check_equal(f"lost: {name}", expected,
                        dump(pd.pipe_mode(event, records)).summary["lost"])


def directories() -> None:
    folder = Path("threads")
    folder.mkdir()
    (folder / "data").write_bytes(pd.file_mode(EVENT, samples(1), feature_number=pd.DIR_FORMAT))
    check_fault("a directory with no parts", "threads", [1], "lacks one of its files")
    rings = [list(range(2 + ring, 3000, 12)) for ring in range(12)]
    for ring, times in enumerate(rings):
        times[15:17] = times[16], times[15]
        plain = samples(*times)
        (folder / f"data.{ring}").write_bytes(pd.compressed(81, plain, 99) if ring % 2 else plain)
    found = dump(folder)
    tap.check_equal("perf record --threads: one part after another",
                    (0, [1, *(at for times in rings for at in times)], "data.11"),
                    (found.status, times_in(found), found.samples[-1]["part"]))
    tap.check_equal("or merged by time", list(range(1, 3000)), times_in(dump(folder, "--sort")))
    check_fault("its header alone", "threads/data", [], "name their directory")
    (folder / "data.2").write_bytes(samples(4, 5)[:-1])
    found = dump(folder)
    tap.check("a damaged part is named, and the others are read", found.status == 2
              and "data.2: truncated" in found.errors and rings[-1][-1] in times_in(found), found)
    (folder / "data.2").unlink()
    tap.check("so is a missing one", "lacks one of its files" in dump(folder).errors)


def hostile_names() -> None:
    name = pd.padded(HOSTILE + b"\0")
    records = record(pd.COMM, words(1) + name) + record(pd.MMAP2, bytes(64) + name)
    data = pd.file_mode(EVENT, records, hostname=HOSTILE)
    found = dump(data)
    tap.check_equal("names stay text in JSON", [TAMED] * 3,
                    [found.objects[0]["hostname"], found.of_kind("COMM")[0]["name"],
                     found.of_kind("MMAP2")[0]["filename"]])
    text = text_of(data)
    tap.check("names stay text on a terminal", text.count("x1b]0;title") == 3
              and text.replace("\n", "").isprintable() and "café" in text, ascii(text))
    errors = dump("\x1b[2J.data").errors
    tap.check("so does a path in a message", "\\x1b[2J.data" in errors, ascii(errors))


def errors_while_reading_slowly(stderr: int, reader: int, patience: float) -> bytes:
    """Feeds dump until it says something, or for that many seconds."""
    with subprocess.Popen([PMU_USER, "dump", "--summary", "-"], stdin=subprocess.PIPE, bufsize=0,
                          stdout=subprocess.DEVNULL, stderr=stderr) as process:
        assert process.stdin
        process.stdin.write(pd.pipe_mode(EVENT, b""))
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and not select.select([reader], [], [], 0.05)[0]:
            process.stdin.write(samples(1))
    os.write(stderr, b"end")
    said = b""
    while not said.endswith(b"end"):
        said += os.read(reader, 4096)
    return said


def progress() -> None:
    reader, writer = pty.openpty()
    said = errors_while_reading_slowly(writer, reader, 60)
    tap.check("progress is shown on a terminal, then erased",
              said.startswith(b"\rreading: ") and said.endswith(b"\r\x1b[Kend"), said)
    reader, writer = os.pipe()
    tap.check_equal("and not elsewhere", b"end", errors_while_reading_slowly(writer, reader, 1))


def full_output() -> None:
    Path("perf.data").write_bytes(pd.file_mode(EVENT, samples(*range(1, 999))))
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([PMU_USER, "dump"], stdout=full, stderr=subprocess.PIPE, check=False)
    tap.check("a failed write is an error", done.returncode == 2 and b"write" in done.stderr, done)


for part in (attribute_sizes, fields_by_name, compression, sorting, damage, trailing_bytes,
             branch_counters, deferred_chains, losses, directories, hostile_names, progress,
             full_output):
    part()
tap.finish()
