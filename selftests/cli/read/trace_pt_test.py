#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user trace on Intel PT streams made for a small program, with perf as the judge."""

import random
import subprocess
from pathlib import Path

import tap
from auxtrace import (
    PID,
    PMU_TYPE,
    TRUNCATED,
    Recording,
    assemble,
    decode,
    perf_branches,
    perf_script,
)
from perfdata import PMU_USER, words

PROGRAM = assemble("x86", """
	.globl _start
_start:		nop
loop:		call leaf
back:		dec %ecx
again:		jnz loop
indirect:	call *%rax
jump:		jmp over
		nop
over:		nop
table:		notrack jmp *%rbx
system:		syscall
after_system:	nop
trap:		int $0x80
after_trap:	nop
at_irq:		nop
in_tx:		jz at_abort
		nop
at_abort:	nop
last:		syscall
leaf:		nop
leaf_ret:	ret
handler:	nop
iret:		iretq
stuck:		jmp stuck
""")

CYC_BIT, TSC_BIT, NORETCOMP_BIT = 2, 1 << 10, 1 << 11
PSB, PSBEND, OVF, PGD, MODE = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x01", b"\x99\x01"
TIP, PGE, FUP = 0x0D, 0x11, 0x1D
TX_BEGIN, TX_ABORT = b"\x99\x21", b"\x99\x22"


def ip(header: int, target: str | int) -> bytes:
    value = PROGRAM[target] if isinstance(target, str) else target
    return bytes([header | 3 << 5]) + words(value)[:6]


def tnt(results: str) -> bytes:
    return bytes([int("1" + results.replace("T", "1").replace("N", "0") + "0", 2)])


def cyc(cycles: int) -> bytes:
    return bytes([cycles << 3 | 3])


def sync(tsc: int = 1000, at: str = "") -> bytes:
    status = b"\x19" + words(tsc)[:7] + MODE + b"\x02\x03\x14\x00"
    return PSB + status + (ip(FUP, at) if at else b"") + PSBEND


def stop(label: str) -> bytes:
    return ip(FUP, label) + PGD


def burst(tsc: int = 1000) -> bytes:
    return sync(tsc) + ip(PGE, "loop") + tnt("TTT") + stop("back")


def recording(per_cpu: bool = False, snapshot: bool = False, config: int = TSC_BIT | CYC_BIT,
              name: str = "") -> Recording:
    """A TSC tick is a nanosecond, and a cycle too."""
    info = [PMU_TYPE, 0, 1, 0, 1, TSC_BIT, NORETCOMP_BIT, 2 * per_cpu, snapshot, per_cpu,
            1 << 9, 15 << 14, 0, 0, CYC_BIT, 20, 0]
    return Recording(1, info, config, per_cpu).load(PROGRAM, name)


def run(*arguments: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([PMU_USER, "trace", *arguments], input=data, capture_output=True,
                          check=False)


LAP_TEXT = "call loop leaf; return leaf_ret back;"
BURST = PROGRAM.branches(f"tr strt 0 loop; {LAP_TEXT} jcc again loop; {LAP_TEXT}"
                         "tr end async back 0")
WHOLE = (
    sync() + ip(PGE, "_start") + tnt("TTTN") + ip(TIP, "leaf") + ip(TIP, "jump")
    + ip(TIP, "system") + PGD + ip(PGE, "after_system") + ip(TIP, "handler")
    + ip(TIP, "after_trap") + ip(FUP, "at_irq") + ip(TIP, "handler") + ip(TIP, "at_irq")
    + TX_BEGIN + ip(FUP, "in_tx") + tnt("T") + TX_ABORT + ip(FUP, "at_abort") + ip(TIP, "last")
    + PGD + ip(PGE, "leaf") + stop("leaf")
)
WHOLE_BRANCHES = PROGRAM.branches(f"""tr strt 0 _start; {LAP_TEXT} jcc again loop; {LAP_TEXT}
    call indirect leaf; return leaf_ret jump; jmp jump over; jmp table system;
    tr end syscall system 0; tr strt 0 after_system; int trap handler; iret iret after_trap;
    hw int at_irq handler; iret iret at_irq; jcc (x) in_tx at_abort; tx abrt at_abort last;
    tr end syscall last 0; tr strt 0 leaf; tr end async leaf 0""")


def test_flags() -> None:
    path = recording().trace(WHOLE).save()
    whole = decode(path)
    tap.check_equal("every flag: perf reads what the stream was built to say", WHOLE_BRANCHES,
                    perf_branches(path))
    tap.check_equal("every flag: pmu-user agrees", (0, WHOLE_BRANCHES),
                    (whole.status, whole.branches))
    summary = decode(path, "--summary").summary
    insns = len(perf_script(path, "ip", "i1i"))
    tap.check_equal("the summary", (insns, len(WHOLE_BRANCHES), 3, 3, 3),
                    tuple(summary[key] for key in ("instructions", "branches", "starts", "ends"))
                    + (summary["packet_names"]["TIP.PGE"],))
    for piece in (1, 13, 24):
        tap.check_equal(f"cut into buffers of {piece}", whole.objects,
                        decode(recording().trace(WHOLE, piece).save()).objects)
    tap.check_equal("from a pipe", run(str(path)).stdout, run("-", data=path.read_bytes()).stdout)


def test_cycles() -> None:
    timed = recording(per_cpu=True)
    timed.switch_in(PID, 10)
    timed.trace(sync(500) + cyc(9) + b"\x19" + words(1000)[:7] + ip(PGE, "loop") + cyc(6) + tnt("T")
                + cyc(1) + tnt("TTN") + cyc(20) + ip(TIP, "leaf") + ip(FUP, "leaf_ret") + cyc(4)
                + PGD)
    path = timed.save()
    ours = [line.split() for line in run(str(path)).stdout.decode().splitlines()]
    theirs = perf_script(path, "comm,tid,cpu,time,flags,ip,addr,sym,symoff,dso,ipc")
    tap.check_equal("the text, with time and IPC, is perf's", theirs, ours)
    tap.check_equal("instructions and cycles", [(3, 6), (2, 1), (6, 20), (1, 4)],
                    [(item["instructions"], item["cycles"])
                     for item in decode(path).of_type("branch") if item["cycles"]])


def test_threads() -> None:
    """Two threads swap CPUs."""
    for clock, config in (("by time", TSC_BIT), ("by AUX records", 0)):
        swapped = recording(per_cpu=True, config=config)
        swapped.name(PID + 1, b"other")
        for turn, (cpu, tid) in enumerate(((0, PID), (1, PID + 1), (0, PID + 1), (1, PID))):
            if config:
                swapped.switch_in(tid, 1000 * turn + 900, cpu)
            swapped.announce(turn // 2 * len(burst()), len(burst()), 0, 1000 * turn + 1100, cpu,
                             tid)
        swapped.copy(burst(2000) + burst(4000), cpu=1)
        swapped.copy(burst(1000) + burst(3000), cpu=0)
        tap.check_equal(f"CPUs are merged and threads named, {clock}",
                        [(0, "prog"), (1, "other"), (0, "other"), (1, "prog")],
                        [(item["cpu"], item["comm"]) for item in
                         decode(swapped.save()).of_type("branch") if item["flags"] == "tr strt"])


def long_trace(stretches: int) -> bytes:
    """One unbroken loop, with a PSB now and then."""
    laps = (cyc(15) + tnt("TTTTTT")) * 200
    return b"".join(sync(1000 + 3000 * i, "loop") + laps for i in range(stretches)) + stop("loop")


def peak_memory(path: Path) -> int:
    command = ["/usr/bin/time", "-f", "%M", PMU_USER, "trace", "--summary", str(path)]
    return int(subprocess.run(command, capture_output=True, check=True).stderr)


def test_long_traces() -> None:
    path = recording().trace(long_trace(400), 5000).save()
    summary = decode(path, "--summary").summary
    tap.check_equal("no instruction, packet or cycle is lost or repeated between windows",
                    (400 * 600 * 5, 400 * 600 * 3 + 2, 400, 400 * 3000, 1),
                    (summary["instructions"], summary["branches"], summary["packet_names"]["PSB"],
                     summary["cycles"], summary["starts"]))
    rates = {line.rpartition(b"IPC: ")[2] for line in run(str(path)).stdout.splitlines()
             if b"IPC" in line}
    tap.check_equal("nor does the IPC waver there", {b"0.20 (3/15)", b"1.00 (15/15)"}, rates)
    sparse = (burst() + bytes(4000)) * 250
    small = peak_memory(recording().trace(sparse).save())
    large = peak_memory(recording().trace(sparse * 16).save())
    tap.check("15 MB more trace takes no more memory", large - small < 2000, (small, large))


def test_snapshots() -> None:
    trace = b"".join(burst(1000 * i) for i in range(1, 21))
    size = len(burst())
    for name, cuts, bursts in (("that overlap", ((9, 8 * size + 3), (2 * size + 5, 12 * size)), 11),
                               ("that repeat", ((0, 5 * size), (0, 5 * size)), 5),
                               ("apart", ((0, 3 * size), (9 * size - 9, 12 * size)), 6)):
        snapshots = recording(snapshot=True)
        for start, end in cuts:
            snapshots.copy(trace[start:end], 77)
        result = decode(snapshots.save())
        tap.check_equal(f"snapshots {name}", (0, BURST * bursts), (result.status, result.branches))


def check_problem(name: str, middle: bytes, problem: tuple[str, int], *texts: str) -> None:
    """The middle decodes to one of the texts."""
    result = decode(recording().trace(burst() + middle + burst(3000)).save())
    tap.check(f"{name}: reported with its offset, and decoding goes on",
              (result.status, result.problems) == (1, [(problem[0], len(burst()) + problem[1])])
              and result.branches in [BURST + PROGRAM.branches(text) + BURST for text in texts],
              (result.status, result.problems, result.branches))


def test_problems() -> None:
    head = sync(2000) + ip(PGE, "loop") + tnt("TT")
    text = f"tr strt 0 loop; {LAP_TEXT}"
    check_problem("an overflow", head + OVF + ip(FUP, "leaf") + stop("leaf_ret"),
                  ("overflow", len(head)),
                  text + "tr end jcc again 0; tr strt 0 leaf; tr end async leaf_ret 0")
    # Both are true: libipt 2.0 meets the damage while reading ahead, one branch before 2.1.
    check_problem("a corrupt stretch", head + tnt("TT") + b"\x02\xff\x55\x55",
                  ("corrupt", len(head) + 1),
                  text + "jcc again loop; call loop leaf; tr end return leaf_ret 0",
                  text + f"jcc again loop; {LAP_TEXT} tr end jcc again 0")
    lost = sync(2000) + ip(PGE, 0x7000000)
    check_problem("code that is not mapped", lost + ip(FUP, 0x7000001) + PGD,
                  ("no_code", len(lost)), "")
    check_problem("a loop without packets", sync(2000) + ip(PGE, "stuck") + tnt("T"),
                  ("corrupt", len(lost)), "tr strt 0 stuck; jmp stuck stuck; tr end stuck 0")
    result = decode(recording().trace(b"\x55" + burst()[1:] + burst()).save())
    tap.check_equal("a broken first PSB", ([("corrupt", 0)], BURST),
                    (result.problems, result.branches))
    path = recording().trace(burst() + b"\x02\xff" + burst()).save()
    listed = decode(path, "--packets")
    at = listed.of_type("problem")[0]["file_offset"]
    tap.check_equal("packets go on after corruption, and its file offset is right",
                    (2, b"\x02\xff"),
                    (sum(item["name"] == "TIP.PGD" for item in listed.of_type("packet")),
                     path.read_bytes()[at : at + 2]))


def test_losses() -> None:
    head = sync() + ip(PGE, "loop") + tnt("TT")
    expected = PROGRAM.branches(f"tr strt 0 loop; {LAP_TEXT} tr end jcc again loop") + BURST
    flagged = recording()
    flagged.announce(0, len(head), TRUNCATED)
    flagged.copy(head + burst(2000))
    result = decode(flagged.save())
    tap.check_equal("a truncation", ([("truncated", len(head))], expected),
                    (result.problems, result.branches))
    holed = recording()
    holed.copy(head)
    holed.copy(burst(2000), 4096)
    result = decode(holed.save())
    tap.check_equal("a missing buffer", (1, expected), (result.status, result.branches))
    forgetful = recording().trace(burst())
    forgetful.add(2, words(1, 7))
    tap.check("lost records are mentioned",
              "7 records were lost" in decode(forgetful.save()).errors)
    path = recording().trace(burst() * 3).save()
    path.write_bytes(path.read_bytes()[: -len(burst()) - 14])
    result = decode(path)
    tap.check_equal("a file cut short gives what it holds", (2, BURST * 2),
                    (result.status, result.branches))


def test_mappings() -> None:
    """Long enough for libipt to have cached the first program's blocks."""
    other = assemble("other", ".globl _start\n_start: nop\nloop: nop\nagain: jnz loop\n", "",
                     "--build-id=0x1234abcd")
    laps = sync() + ip(PGE, other["loop"]) + tnt("TTTTTT") * 200 + ip(FUP, other["loop"]) + PGD
    first = long_trace(1)
    replaced = recording().trace(first).load(other)
    replaced.announce(len(first), len(laps))
    replaced.copy(laps, len(first))
    path = replaced.save()
    result = decode(path)
    tap.check_equal("code that is mapped over other code replaces it", (0, 1200),
                    (result.status, result.branches.count(*other.branches("jcc again loop"))))

    debug = Path("usr/lib/debug/.build-id/12/34abcd.debug")
    debug.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", "other", debug], check=True)
    subprocess.run(["strip", "other"], check=True)
    tap.check_equal("a stripped file's symbols come from its debug file", [None, "loop"],
                    [decode(path, *options).of_type("branch")[-1]["from"]["symbol"]
                     for options in ([], ["--symfs", "."])])


def test_bad_input() -> None:
    moved = recording(name="/usr/bin/\x1b[2Jx86").trace(burst()).save()
    done = run(str(moved))
    tap.check("a missing executable is named, safely", done.returncode == 4
              and b"offset 0x27" in done.stderr and b"/usr/bin/\\x1b[2Jx86" in done.stderr, done)
    Path("text").write_text("not a recording\n" * 20)
    for arguments in (["absent"], ["text"], ["a", "b"], ["--symfs", "text", str(moved)],
                      [str(Recording(1, [8]).save("short"))],
                      [str(Recording(4, [8]).save("spe"))]):
        done = run(*arguments)
        tap.check(f"refused: {' '.join(arguments)}",
                  done.returncode == 2 and done.stderr and not done.stdout, done)
    tap.check_equal("an empty trace", 4, decode(recording().save()).status)
    chance = random.Random(1)
    statuses = set()
    for _ in range(40):
        noisy = bytearray(WHOLE * 8)
        for _ in range(12):
            noisy[chance.randrange(len(noisy))] = chance.randrange(256)
        statuses.add(decode(recording().trace(bytes(noisy)).save(), "--summary").status)
    tap.check("random damage ends in a status", 1 in statuses and statuses <= {0, 1, 4}, statuses)


test_flags()
test_cycles()
test_threads()
test_long_traces()
test_snapshots()
test_problems()
test_losses()
test_mappings()
test_bad_input()
tap.finish()
