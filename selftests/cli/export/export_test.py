#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user export and the stand-in's perf script, on recordings that are built here."""

import os
import shutil
from pathlib import Path
from subprocess import CompletedProcess

import perfdata as pd
from auxtrace import assemble
from tap import check, check_equal, finish
from validation import run

PROGRAM = assemble("prog", """
	.globl _start
	.type _start, @function
_start:	call leaf
back:	nop
again:	jmp _start
	.size _start, . - _start
	.type leaf, @function
leaf:	nop
leaf_ret: ret
	.size leaf, . - leaf
""", "", "--build-id=0x" + "ab" * 20)
START, BACK, AGAIN, LEAF, RET = (PROGRAM[name] for name in
                                 ("_start", "back", "again", "leaf", "leaf_ret"))
KERNEL, ELSEWHERE = 0xFFFFFFFF81000000, 0x7000
ANY, COND = 1 << 3, 1 << 10
FIELDS = pd.IP | pd.TID | pd.BRANCH_STACK
LAP = [(AGAIN, START), (RET, BACK), (START, LEAF), (AGAIN, START)]
LAP_LINES = [f"B {START:x} {LEAF:x} 1 0", f"B {AGAIN:x} {START:x} 2 0", f"B {RET:x} {BACK:x} 1 0",
             f"F {START:x} {START:x} 1", f"f {BACK:x} {AGAIN:x} 1", f"f {LEAF:x} {RET:x} 1"]


def load(pid: int = 1, shift: int = 0, name: bytes = b"/bin/prog") -> bytes:
    return pd.mapping(pid, START + shift, 0x1000, name, offset=0x1000)


def build_id(name: bytes, digit: bytes) -> bytes:
    return pd.record(pd.BUILD_ID, bytes(4) + digit * 20 + bytes(4) + pd.padded(name + b"\0"))


def stack(branches: list[tuple[int, int]], pid: int = 1, shift: int = 0, flags: int = 0,
          chain: tuple[int, ...] = ()) -> bytes:
    entries = [word for source, target in branches
               for word in (source + shift, target + shift, flags)]
    frames = [len(chain), *chain] if chain else []
    return pd.record(pd.SAMPLE,
                     pd.words(START + shift, pid << 32 | pid, *frames, len(branches), *entries))


def save(name: str, records: bytes, fields: int = FIELDS, branches: int = ANY) -> str:
    known = build_id(b"/bin/prog", b"\xab")
    Path(name).write_bytes(pd.pipe_mode(pd.attr(fields, branches=branches), known + records))
    return name


def export(*arguments: str, form: str = "bolt") -> CompletedProcess[str]:
    return run("pmu-user", "export", "--format", form, "--binary", "prog", "-o", "-", *arguments)


def check_export(name: str, records: bytes, lines: list[str], warning: str = "",
                 **options: int) -> None:
    done = export("-q", save("perf.data", records, **options))
    check(name, (done.returncode, done.stdout.splitlines()) == (0, lines)
          and (warning in done.stderr if warning else not done.stderr), done)


def test_counts() -> None:
    check_export("branches and runs", load() + stack(LAP), LAP_LINES)
    fork = pd.record(pd.FORK, pd.words(1 << 32 | 3, 1 << 32 | 3, 0))
    check_export("processes at other addresses, a child, and a stranger",
                 load() + load(2, 1 << 30) + fork + stack(LAP[:1]) + stack(LAP[:1], 2, 1 << 30)
                 + stack(LAP[:1], 3, flags=1) + stack(LAP[:1], 4), [f"B {AGAIN:x} {START:x} 3 1"])
    check_export("code that is mapped over the binary is not its own",
                 load() + stack(LAP) + load(name=b"/bin/other") + stack(LAP), LAP_LINES)
    check_export("an interrupt does not end a run",
                 load() + stack([LAP[0], (KERNEL, AGAIN), (AGAIN, KERNEL), *LAP[1:]]), LAP_LINES)
    check_export("other files are address 0",
                 load() + stack([(RET, ELSEWHERE), (ELSEWHERE, LEAF), (ELSEWHERE, ELSEWHERE)]),
                 [f"B 0 {LEAF:x} 1 0", f"B {RET:x} 0 1 0", f"f {LEAF:x} {RET:x} 1"])
    check_export("a narrower filter gives no runs", load() + stack(LAP), LAP_LINES[:3],
                 "its filter hides branches", branches=COND)
    check_export("losses are told", load() + stack(LAP) + pd.record(pd.LOST, pd.words(0, 7)),
                 LAP_LINES, "7 records were lost")
    many = [(START + source, ELSEWHERE) for source in range(10)] * 2
    pairs = b"".join(stack([(START + a, START + b), (START + c, START + a)])
                     for a in range(10) for b in range(10) for c in range(10))
    done = export(save("perf.data", load() + stack(many) + pairs))
    check_equal("no count is lost as the table grows", (2020, 1000),
                tuple(sum(int(line.split()[3]) for line in done.stdout.splitlines()
                          if line[0] in kinds) for kinds in ("B", "Ff")))


def test_matching() -> None:
    check_export("the build id finds a renamed binary",
                 build_id(b"/x", b"\xab") + load(name=b"/x") + stack(LAP), LAP_LINES)
    check_export("without one, the name does", load(name=b"/opt/prog (deleted)") + stack(LAP),
                 LAP_LINES, "only the name was matched")
    check_export("another build is left out",
                 build_id(b"/old/prog", b"\xcd") + load() + load(2, name=b"/old/prog")
                 + stack(LAP) + stack(LAP, 2), LAP_LINES, "left out 1 samples of another build")


def test_profgen() -> None:
    user = 2**64 - 512
    plain = save("plain.data", load(shift=1 << 30) + stack([]) + stack(LAP[:1], shift=1 << 30))
    chained = save("chained.data", load() + stack(LAP[:1], chain=(user, LEAF, ELSEWHERE)),
                   FIELDS | pd.CALLCHAIN)
    entry = f"{AGAIN:#x}/{START:#x}/-/-/-/0/-/-"
    for data, expected in ((plain, [[f"{START:x}", entry]]),
                           (chained, [[f"{LEAF:x}"], ["0"], [entry]])):
        check_equal(f"profgen: {data} as it was linked", expected,
                    [line.split() for line in export(data, form="PROFGEN").stdout.splitlines()[1:]])
    done = export(plain, chained, form="profgen")
    check("both kinds at once are refused",
          done.returncode == 2 and "chained.data: has samples with call" in done.stderr, done)


def test_failures() -> None:
    good = save("good.data", load() + stack(LAP))
    with Path(good).open() as stream:
        done = run("pmu-user", "export", "--format=bolt", "--binary=./prog", "-o", "out", "-",
                   stdin=stream)
    check("from standard input, into a file", Path("out").read_text().splitlines() == LAP_LINES
          and "4 branches in ./prog, from 1 of 1 samples" in done.stderr, done)
    Path("cut.data").write_bytes(Path(good).read_bytes() + stack(LAP)[:-1])
    done = export("cut.data")
    check("a damaged file gives what it holds, and fails", "truncated" in done.stderr
          and (done.returncode, done.stdout.splitlines()) == (2, LAP_LINES), done)
    run("cc", "-c", "-xc", "-o", "empty.o", "/dev/null").check_returncode()
    for arguments, words in (
        ([save("foreign.data", stack(LAP))], "none of its 1 branch stacks is in prog"),
        ([save("flat.data", load() + stack([]))], "record with -b"),
        ([good, "absent"], "absent: No such file"), ([__file__], "not a perf.data"),
        (["--binary", "absent", good], "absent: No such file"),
        (["--binary", good, good], "not an ELF file"), (["--binary", "empty.o", good], "no code"),
        (["--format", "gcov", good], "no format 'gcov'"), (["-o", "prog", good], "overwrite prog"),
        (["-o", f"./{good}", good], "overwrite good"), (["-o", "/dev/full", good], "No space"),
        (["-o", "absent/out", good], "cannot write absent/out"),
    ):
        done = export("-o", "out", *arguments)
        check(f"refused, and nothing is overwritten: {words}", done.returncode == 2
              and words in done.stderr and Path("out").read_text().splitlines() == LAP_LINES, done)
    check("the options are needed", "are needed" in run("pmu-user", "export").stderr)


def test_stand_in() -> None:
    def perf(*arguments: str) -> CompletedProcess[str]:
        return run(shutil.which("pmu-user"), "perf", *arguments, env={**os.environ, "PATH": "."})

    save("perf.data", load() + load(2) + stack([]) + stack(LAP[:1]) + stack(LAP[1:2], 2))
    check_equal("script --pid, without the empty stack",
                ["1", f"{AGAIN:#x}/{START:#x}/-/-/-/0/-/-"],
                perf("script", "-F", "pid,brstack", "--pid=1,7").stdout.split())
    check_equal("buildid-list", "ab" * 20 + " /bin/prog\n", perf("buildid-list", "-f").stdout)
    for arguments, words in (
        (["report"], "not installed"), (["script"], "default fields"),
        (["script", "-F", "ip,sym"], "'sym' needs the real perf"),
        (["script", "-F", "ip", "--itrace=i1"], "--itrace=i1 needs"),
        (["script", "-F"], "needs a value"), (["buildid-list", "-k"], "-k needs"),
        (["script", "-Fip", "--pid", "x"], "not a process id"),
        (["script", "-F", "addr"], "do not have ADDR"),
        (["buildid-list", "-i", "prog"], "not a perf"),
    ):
        done = perf(*arguments)
        check(f"refused: perf {' '.join(arguments)}",
              done.returncode == 2 and words in done.stderr and not done.stdout, done)


test_counts()
test_matching()
test_profgen()
test_failures()
test_stand_in()
finish()
