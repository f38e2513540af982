#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user trace on an AArch64 program and ETMv4 streams made for it. perf is the judge."""

import random
import struct

import tap
from auxtrace import (
    PID,
    PMU_TYPE,
    TRUNCATED,
    UNFORMATTED,
    Recording,
    assemble,
    decode,
    perf_branches,
)
from perfdata import record, words

PROGRAM = assemble("arm", """
	.globl _start
	.type leaf, %function
_start:		mov x19, #2
loop:		bl leaf
back:		subs x19, x19, #1
again:		b.ne loop
		adr x1, leaf
indirect:	blr x1
jump:		b over
		nop
over:		mov x8, #172
svc:		svc #0
after_svc:	nop
before_irq:	nop
at_irq:		nop
before_fault:	nop
at_fault:	ldr x0, [x0]
test:		cbz x0, _start
last:		b _start
leaf:		nop
leaf_ret:	ret
	.size leaf, . - leaf
handler:	nop
eret:		eret
""", "aarch64-linux-gnu-")

TRACE_ID = 0x10
SYNC = bytes(11) + b"\x80" + b"\x01\x01\x00"  # A-Sync and Trace Info
TAKEN, NOT_TAKEN, TRACE_ON, ERET, OVERFLOW = b"\xf7", b"\xf6", b"\x04", b"\x07", b"\x00\x05"
CALL, DATA_FAULT, IRQ = 2, 12, 14


def address(target: str | int, header: int = 0x9D) -> bytes:
    value = PROGRAM[target] if isinstance(target, str) else target
    return bytes([header, value >> 2 & 0x7F, value >> 9 & 0x7F]) + words(value)[2:]


def start(label: str, tid: int = PID) -> bytes:
    """Trace On, then an address with a context: non-secure 64-bit EL0, and the thread."""
    return TRACE_ON + address(label, 0x85) + b"\xb0" + struct.pack("<I", tid)


def exception(number: int, resume: str) -> bytes:
    """Into the handler and back."""
    entry = bytes([6, number << 1 | 1]) + address(resume) + address("handler")
    return entry + TAKEN + ERET + address(resume)


def frames(trace: bytes, trace_id: int = TRACE_ID) -> bytes:
    """Even bytes hold an ID, or seven bits of data whose eighth is in byte 15."""
    out = b""
    for at in range(0, len(trace), 14):
        data = trace[at : at + 14]
        frame = bytearray(bytes([trace_id << 1 | 1]) + data).ljust(16, b"\0")
        whole = len(data) if len(data) % 2 or len(data) == 14 else len(data) - 1
        for even in range(2, whole + 1, 2):
            frame[15] |= (frame[even] & 1) << even // 2
            frame[even] &= 0xFE
        if whole < len(data):
            # The null ID that pads the frame takes effect one byte late.
            frame[whole + 2] = data[-1]
            frame[15] |= 1 << (whole + 1) // 2
        if whole < 14:
            frame[whole + 1] = 1
        out += frame
    return out


def unit(cpu: int, trace_id: int, *more: int) -> list[int]:
    registers = [0x41, trace_id, 0x28000EA1, 0x4100F403, 0x488, 0, 0xCC, *more]
    return [0x4040404040404040, cpu, len(registers), *registers]


def recording(name: str = "") -> Recording:
    return Recording(3, [1, PMU_TYPE << 32 | 1, 0, *unit(0, TRACE_ID)]).load(PROGRAM, name)


def check_with_perf(name: str, trace: bytes, text: str) -> None:
    path = recording().trace(frames(trace)).save()
    judged = perf_branches(path)
    tap.check_equal(f"{name}: perf reads what the stream was built to say",
                    PROGRAM.branches(text), judged)
    tap.check_equal(f"{name}: pmu-user agrees", judged, decode(path).branches)


# OpenCSD gives a Trace On only once an instruction has followed it.
RESUME = start("last") + TAKEN
RESUME_TEXT = "tr strt 0 last;"
LAP = TAKEN + TAKEN + address("back")
LAP_TEXT = "call loop leaf; return leaf_ret back;"
WHOLE = (
    SYNC + start("_start") + LAP + TAKEN + LAP + NOT_TAKEN
    + TAKEN + address("leaf") + TAKEN + address("jump") + TAKEN
    + exception(CALL, "after_svc") + exception(IRQ, "at_irq") + exception(DATA_FAULT, "at_fault")
    + NOT_TAKEN + TAKEN + RESUME
)
WHOLE_TEXT = f"""tr strt 0 _start; {LAP_TEXT} jcc again loop; {LAP_TEXT}
    call indirect leaf; return leaf_ret jump; jmp jump over;
    syscall svc handler; sysret eret after_svc; hw int before_irq handler; iret eret at_irq;
    int before_fault handler; iret eret at_fault; tr end last 0; {RESUME_TEXT}"""
check_with_perf("every flag", WHOLE, WHOLE_TEXT)

check_with_perf("a gap after each kind of range",
                SYNC + start("loop") + TAKEN + start("leaf") + TAKEN + address("back")
                + start("back") + NOT_TAKEN + start("back") + TAKEN + start("loop") + LAP,
                """tr strt 0 loop; tr end call loop 0; tr strt 0 leaf; tr end return leaf_ret 0;
                tr strt 0 back; tr end jcc again 0; tr strt 0 back; tr end jcc again 0;
                tr strt 0 loop; call loop leaf""")
check_with_perf("gaps in a row, at the start and at the end",
                SYNC + TRACE_ON * 3 + start("loop") + TAKEN + start("back") + TRACE_ON * 2
                + start("jump") + TAKEN + TRACE_ON * 3,
                "tr strt 0 loop; tr end call loop 0; tr strt 0 jump")

result = decode(recording().trace(frames(WHOLE)).save())
call = result.of_type("branch")[1]
tap.check_equal("thread, symbol and status", (0, "prog", PID, "leaf", str(PROGRAM.path)),
                (result.status, call["comm"], call["tid"], call["to"]["symbol"],
                 call["to"]["file"]))
for piece in (16, 48, 7):
    cut = decode(recording().trace(frames(WHOLE), piece).save())
    tap.check_equal(f"cut into buffers of {piece}", (0, result.objects), (cut.status, cut.objects))
cut = decode(recording().trace(WHOLE, 5, UNFORMATTED).save())
tap.check_equal("without frames, and cut", (0, result.branches), (cut.status, cut.branches))

STRETCH = SYNC + start("loop") + LAP + TAKEN
STRETCH_TEXT = f"tr strt 0 loop; {LAP_TEXT} tr end jcc again 0;"
TWICE = PROGRAM.branches(STRETCH_TEXT * 2 + RESUME_TEXT)
# OpenCSD gives up on a reserved header once it has the byte that follows.
for kind, damage, late in (("overflow", OVERFLOW, 0), ("corrupt", b"\x0b", 1)):
    path = recording().trace(STRETCH + damage + STRETCH + RESUME, 0, UNFORMATTED).save()
    result = decode(path)
    tap.check_equal(f"{kind}: reported with its offset, and decoding goes on",
                    (1, [(kind, len(STRETCH) + late)], TWICE),
                    (result.status, result.problems, result.branches))
    tap.check_equal(f"{kind}: so too among packets", (kind, len(STRETCH)),
                    decode(path, "--packets").problems[0])

lossy = recording()
lossy.announce(0, len(STRETCH), TRUNCATED | UNFORMATTED)
lossy.copy(STRETCH + TAKEN * 9 + STRETCH + RESUME)
result = decode(lossy.save())
tap.check_equal("trace after a truncation is not joined to that before",
                ([("truncated", len(STRETCH))], TWICE), (result.problems, result.branches))

away = SYNC + start("indirect") + TAKEN + address(0x7000000) + TAKEN + address("leaf") + TAKEN
result = decode(recording().trace(frames(away + RESUME)).save())
tap.check_equal("a call into code that is lacking keeps its true target",
                (["no_code"], ("call", PROGRAM["indirect"], 0x7000000), "tr end return"),
                ([kind for kind, _ in result.problems], result.branches[1], result.branches[2][0]))

moved = recording("/usr/bin/arm").trace(frames(WHOLE)).save()
result = decode(moved)
tap.check("a missing executable is named", result.status == 4
          and result.of_type("problem")[0]["code"]["file"] == "/usr/bin/arm", result)
tap.check_equal("--symfs finds it", PROGRAM.branches(WHOLE_TEXT),
                decode(moved, "--symfs", ".").branches)

# Version 2 leaves trace IDs to records. Two CPUs share a ring; one counts virtual time.
shared = Recording(3, [2, PMU_TYPE << 32 | 2, 0, *unit(0, 0, 1), *unit(1, 0, 0)], per_cpu=True)
shared.load(PROGRAM).name(PID + 1, b"other")
shared.records.append(record(79, words(1, 6, 5000)))
shared.add(21, words(0x22), cpu=0)
shared.add(21, words(0x33), cpu=1)
TIMESTAMP = b"\x02\x64"
both = (frames(SYNC + TIMESTAMP + start("loop") + TAKEN, 0x22)
        + frames(SYNC + TIMESTAMP + start("loop", PID + 1) + LAP, 0x33)
        + frames(TAKEN + address("back") + TAKEN, 0x22))
shared.announce(0, len(both), time=9000)
shared.copy(both)
tap.check_equal("sources in one ring keep their own CPU, thread and time",
                [(0, "prog", 5300, "tr strt"), (1, "other", 9000, "tr strt"),
                 (1, "other", 9000, "call"), (0, "prog", 5300, "call"),
                 (0, "prog", 5300, "return")],
                [(item["cpu"], item["comm"], item["time"], item["flags"])
                 for item in decode(shared.save()).of_type("branch")])

for info, message in (([3, 1, 0, *unit(0, 1)], "version 3"), ([1, 2, 0, *unit(0, 1)], "unit 1"),
                      ([1], "corrupt")):
    result = decode(Recording(3, info).save())
    tap.check(f"a bad description: {message}", result.status == 2 and message in result.errors,
              result)

chance = random.Random(1)
statuses = set()
for _ in range(40):
    noisy = bytearray(frames(WHOLE * 8))
    for _ in range(12):
        noisy[chance.randrange(len(noisy))] = chance.randrange(256)
    statuses.add(decode(recording().trace(bytes(noisy)).save(), "--summary").status)
tap.check("random damage ends in a status", 1 in statuses and statuses <= {0, 1, 4}, statuses)
tap.finish()
