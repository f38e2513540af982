#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user validate, dump and export on arm64 recordings: made-up ones, and real hardware's.

CAPTURES_SYMFS names a folder with the executables that the captures ran.
"""

import itertools
import os
import struct
from pathlib import Path

import perfdata as pd
from auxtrace import assemble, decode
from tap import check, check_equal, finish, skip
from validation import is_right, run, validate

CAPTURES = Path(os.environ["CAPTURES"])
SYMFS = os.environ.get("CAPTURES_SYMFS", CAPTURES)
X1, X2, SP, TAG = 0x7F0012340000, 0xABCD0000FFFFFFFE, 0x7FFD00001000, 0x5A << 56
LOAD, STORE, LOCKED, NO_TLB = 2, 4, 1 << 25, 1 << 26
# Each with the address that the architecture gives it, when x3 is x1 with a tag.
ACCESSES = [
    ("ldr x0, [x1]", X1, LOAD),
    ("ldrsh w0, [x1, #4094]", X1 + 4094, LOAD),
    ("ldur q0, [x1, #-17]", X1 - 17, LOAD),
    ("ldr x0, [x1], #16", X1, LOAD),
    ("stp x29, x30, [sp, #-32]!", SP - 32, STORE),
    ("str w0, [x1, w2, sxtw #2]", X1 - 8, STORE),
    ("ldrb w0, [x1, w2, uxtw]", X1 + 0xFFFFFFFE, LOAD),
    ("ldr x0, [x1, xzr, lsl #3]", X1, LOAD),
    ("ldr x0, [x3, #8]", X1 + 8, LOAD),
    ("ld1 {v0.s}[1], [x1], x2", X1, LOAD),
    ("st3 {v0.16b-v2.16b}, [x1]", X1, STORE),
    ("ldar x0, [x1]", X1, LOAD),
    ("ldaxr x0, [x1]", X1, LOAD | LOCKED),
    ("stlxp w0, x4, x5, [x1]", X1, STORE | LOCKED),
    ("dc zva, x1", X1, STORE),
]
PROGRAM = assemble("prog", """
	.arch armv8.5-a+sve
	.globl _start
	.type _start, %function
_start:	bti c
	casal x0, x4, [x1]
	tbz x0, #40, _start
cond:	b.ne call
	udf 0
call:	bl leaf
back:	cbz x0, _start
ind_call: blr x9
again:	b _start
	.size _start, . - _start
	.type leaf, %function
leaf:	paciasp
	stp x29, x30, [sp, #-16]!
	sub sp, sp, #32
	add sp, sp, #32
	ldp x29, x30, [sp], #16
	autiasp
return:	ret
	.size leaf, . - leaf
ind_jump: br x9
swap_call: bl swap
swap:	mov x30, x9
swap_return: ret
signed:	retaa
syscall: svc 0
last:	b _start
atomic:	ldaddal x0, x4, [x1]
literal: ldr x0, constant
vector:	mov x0, v0.d[1]
constant: .quad 0
accesses:
""" + "".join(f"\t{text}\n" for text, _, _ in ACCESSES),
                   "aarch64-linux-gnu-", "--build-id=0x" + "ab" * 20)
CODE = pd.mapping(1, PROGRAM.base, 0x1000, bytes(PROGRAM.path))
LAP = "again _start cond call call leaf return back ind_call leaf return again"
ANY, COND, TYPE_SAVE = 1 << 3, 1 << 10, 1 << 16
SAMPLED = 0b1110 | 1 << 31 | 1 << 32


def save(event, records, arch=b"aarch64"):
    Path("made.data").write_bytes(pd.file_mode(event, records, arch, pd.ARCH))
    return "made.data"


def stack(branches, ip=None, flags=0):
    """Oldest first."""
    entries = [word for source, target in branches[::-1] for word in (source, target, flags)]
    return pd.record(pd.SAMPLE,
                     pd.words(ip or branches[-1][1], 1 << 32 | 1, len(branches), *entries))


def path(labels):
    """Sources and targets in turn; a label may have +OFFSET."""
    places = [PROGRAM[name] + int(offset or 0)
              for name, _, offset in (label.partition("+") for label in labels.split())]
    return list(zip(places[::2], places[1::2], strict=True))


def branch_event(wanted=ANY):
    return pd.attr(pd.IP | pd.TID | pd.BRANCH_STACK, branches=wanted)


def branches(labels, wanted=ANY, **sample):
    return save(branch_event(wanted), CODE + stack(path(labels), **sample))


def access(ip, addr, kind, pc=None, mask=SAMPLED):
    fields = pd.IP | pd.TID | pd.ADDR | pd.DATA_SRC | pd.REGS_INTR
    sample = pd.words(ip, 1 << 32 | 1, addr, kind | NO_TLB, 2, X1, X2, X1 | TAG, SP, pc or ip)
    return save(pd.attr(fields, regs=mask), CODE + pd.record(pd.SAMPLE, sample))


def faults(data):
    report = validate(data)
    found = [name for name, count in report["checks"].items() if count["wrong"]]
    return found if report["status"] == int(bool(found)) else report


def test_branches():
    report = validate(branches(LAP))
    check("a true stack passes, with only its indirect call's target unchecked",
          is_right(report, source=6, target=5, run=5, ip=1) and
          report["unchecked"] == {"indirect": 1}, report)
    for name, expected, labels, more in [
        ("a source that is no branch", "source", "leaf back", {}),
        ("a misaligned source", "source", "again+2 _start", {}),
        ("another target", "target", "cond leaf", {}),
        ("a misaligned indirect target", "target", "ind_jump leaf+2", {}),
        ("a return that misses its call", "target", "call leaf return _start", {}),
        ("a dropped entry", "run", "cond call return back", {}),
        ("a system call in a window", "run", "ind_jump syscall last _start", {}),
        ("a jump among conditional branches", "class", "again _start", {"wanted": COND}),
        ("a call's type on a jump", "type", "again _start", {"flags": 4 << 20}),
        ("an ip beyond a call", "ip", "cond call", {"ip": PROGRAM["back"]}),
    ]:
        found = faults(branches(labels, **more))
        check(f"planted: {name}", expected in found and isinstance(found, list), found)
    text = run("pmu-user", "validate", branches("cond leaf")).stdout
    check("a fault is shown disassembled", f"b.ne #{PROGRAM['call']:#x}" in text, text)
    for number, labels in enumerate(["cond call", "again _start", "ind_jump leaf", "call leaf",
                                     "ind_call leaf", "return back"], 1):
        report = validate(branches(labels, ANY | TYPE_SAVE, flags=number << 20))
        check(f"{labels.split()[0]} has type {number}", is_right(report, type=1), report)
    check_equal("a function that sets LR may return anywhere", [],
                faults(branches("swap_call swap swap_return leaf")))


def test_accesses():
    for number, (text, addr, kind) in enumerate(ACCESSES):
        ip = PROGRAM["accesses"] + 4 * number
        report = validate(access(ip, addr, kind))
        check(f"{text} passes", is_right(report, access=1, address=1, registers=1), report)
        check_equal("and not with another address, direction or lock",
                    [["address"], ["access"], ["access"]],
                    [faults(access(ip, addr - 1, kind)),
                     faults(access(ip, addr, kind ^ LOAD ^ STORE)),
                     faults(access(ip, addr, kind ^ LOCKED))])
    literal = PROGRAM["literal"], PROGRAM["constant"], LOAD
    check("a literal's address passes", is_right(validate(access(*literal)), address=1))
    check_equal("a lane is no memory", ["access"], faults(access(PROGRAM["vector"], X1, LOAD)))
    check_equal("planted: another pc, and a register that arm64 lacks", [["registers"]] * 2,
                [faults(access(*literal, pc=PROGRAM["leaf"])),
                 faults(access(*literal, mask=SAMPLED ^ 3 << 32))])
    check_equal("dump names the registers", ["x1", "x2", "x3", "sp", "pc"],
                [name for name in pd.dump(access(*literal)).samples[0]["regs_intr"]
                 if name != "abi"])


def test_newer_instructions():
    """Capstone 5 knows them, and 4 does not."""
    for name, kind, report in [
        ("retaa", "source", validate(branches("signed back"))),
        ("ldaddal", "address", validate(access(PROGRAM["atomic"], X1, LOAD | LOCKED))),
    ]:
        unknown = "unknown_instruction" in report["unchecked"]
        check(f"{name} is {'named as unknown' if unknown else 'right'}",
              not report["total"]["wrong"] and report["checks"][kind]["right"] != unknown, report)
    check_equal("a new instruction that is no branch is no source", ["source"],
                faults(branches("atomic back")))


def test_machines():
    records = CODE + stack(path(LAP))
    Path("pipe.data").write_bytes(pd.pipe_mode(branch_event(), records))
    check("if the recording names no machine, its executable does",
          is_right(validate("pipe.data"), source=6))
    named = pd.record(pd.FEATURE, struct.pack("<QI12s", pd.ARCH, 12, b"x86_64"))
    Path("pipe.data").write_bytes(pd.pipe_mode(branch_event(), named + records))
    for name, data in ("x86", "pipe.data"), ("RISC-V", save(branch_event(), records, b"riscv64")):
        report = validate(data)
        check(f"arm64 code is not held against a recording of {name}",
              report["status"] == 4 and list(report["unchecked"]) == ["not_x86"], report)


def test_export():
    data = branches("call leaf return back")
    call, leaf, ret, back = (PROGRAM[name] for name in ("call", "leaf", "return", "back"))
    for form, wanted in ("bolt", f"f {leaf:x} {ret:x} 1"), ("profgen", f"{call:#x}/{leaf:#x}/"):
        done = run("pmu-user", "export", "--format", form, "--binary", PROGRAM.path,
                   "-o", "-", data)
        check(f"export for {form}", wanted in done.stdout and f"{back:x}" in done.stdout, done)


def test_trace_as_stacks(name, least):
    """What OpenCSD decodes of a real core's trace is cut into stacks, and must pass."""
    source = CAPTURES / "etm" / name
    decoded = decode(source, "--symfs", str(SYMFS))
    if decoded.status == 4:
        skip(f"{name} as branch stacks", f"its executables are not in {SYMFS}")
        return
    records = b"".join(
        pd.mapping(1, int(item["start"], 16), int(item["len"], 16), item["filename"].encode(),
                   int(item["pgoff"], 16))
        for item in pd.dump(source).objects if item["kind"] in ("MMAP", "MMAP2"))
    for whole, stretch in itertools.groupby(
            decoded.branches, lambda branch: branch[0] in ("call", "jcc", "jmp", "return")):
        taken = [branch[1:] for branch in stretch]
        for at in range(0, len(taken) if whole else 0, 32):
            records += stack(taken[at:at + 32])
    report = validate("--symfs", SYMFS, save(branch_event(), records))
    check(f"{name} as branch stacks: {report['total']}",
          is_right(report, source=least, target=least, run=least), report)


def test_captures():
    if not CAPTURES.is_dir():
        skip("real hardware's recordings", f"{CAPTURES} is absent")
        return
    for name, samples in ("arm64", 8), ("arm64-abi32", 1):
        report = validate(CAPTURES / f"regs/{name}.data")
        check(f"{name}: registers and call chains pass",
              is_right(report, registers=samples, call_chain=samples), report)
    report = validate("--symfs", SYMFS, CAPTURES / "lbr/arm64-hw-index.data")
    check("arm64-hw-index: only its executables are wanted",
          not report["total"]["wrong"] and set(report["unchecked"]) == {"missing"}, report)
    test_trace_as_stacks("loop.data", 190)
    test_trace_as_stacks("juno-uname-002.repacked.data", 3500)


test_branches()
test_accesses()
test_newer_instructions()
test_machines()
test_export()
test_captures()
finish()
