#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
# needs: arm64/words
"""The A64 engine's decoder against LLVM's, on random words and on Debian's code.

A64_WORDS is the number of random ones.
"""

import os
import re
import subprocess
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from tap import check, diag, finish

WORDS = Path(os.environ["BUILD"]) / "arm64/words"
ROOT = Path(os.environ["ROOT"])
GUEST = Path(subprocess.check_output([ROOT / "selftests/setup/arm64-root"], text=True).strip())
LIBRARIES = GUEST / "usr/lib/aarch64-linux-gnu"
# The engine runs these for some values of an operand only. It refuses other system registers
# and signed pointers, a misaligned offset, and a status or new base in a register of data.
BY_OPERAND = re.compile(r"hint|mrs|msr|dc|(pac|aut)i[ab]\b|ldapur|stlur|stl?x[rp]"
                        r"|(ld|st).*[wx](\d+),.* \[x\3(], |,.*!)")


@dataclass
class Word:
    value: str
    outcome: str
    verdict: str
    names: str
    text: str = ""  # LLVM's; empty for no instruction, or an unpredictable one
    usual: bool = True  # an assembler would write it so; not so with wrong should-be-one bits

    @property
    def shape(self):
        """The text without its numbers, but for those of a mnemonic or an arrangement."""
        mnemonic, _, operands = self.text.partition("\t")
        return mnemonic + " " + re.sub(r"(?<![.\d])-?(0x[0-9a-f]+|\d+(\.\d+)?)", "", operands)


def in_engine(*arguments, given=()):
    lines = subprocess.check_output([WORDS, *arguments], input="\n".join(given), text=True)
    return [Word(*line.split("\t")) for line in lines.splitlines()]


def add_texts(words):
    source = "\n".join(" ".join(f"0x{word.value[at:at + 2]}" for at in (6, 4, 2, 0))
                       for word in words)
    done = subprocess.run(["llvm-mc-19", "--disassemble", "-triple=aarch64", "-mattr=+all",
                           "-M", "no-aliases", "--show-encoding"],
                          input=source, capture_output=True, text=True, check=False)
    warnings = dict(re.findall(r"<stdin>:(\d+):\d+: warning: (\w+)", done.stderr))
    lines = iter(re.findall(r"(?m)^\t([a-z].*?) *//.*(?:\n +//.*)*? encoding: \[(.*)]",
                            done.stdout))
    for number, word in enumerate(words, 1):
        warning = warnings.get(str(number))
        text, encoding = ("", "") if warning == "invalid" else next(lines)
        # LLVM takes ldtr for an instruction that writes its base back.
        word.text = text if not warning or text.startswith("ldtr") else ""
        word.usual = "".join(byte[2:] for byte in encoding.split(",")[::-1]) == word.value


def misnamed(words):
    return [word for word in words if word.outcome in ("ran", "syscall")
            and not word.text.startswith(tuple(word.names.split()))]


def refused_in_part(words):
    running = {word.shape for word in words if word.outcome == "ran"}
    return [word for word in words if word.outcome == "unsupported" and word.text
            and word.usual and word.shape in running and not BY_OPERAND.match(word.text)]


def check_none(name, found):
    check(name, not found, "\n".join([f"{len(found)} words:", *map(str, found[:20])]))


def test_random():
    words = in_engine(os.environ.get("A64_WORDS", "60000"))
    add_texts(words)
    ran = [word for word in words if word.outcome == "ran"]
    diag(f"{len(words)} words, of which LLVM knows {sum(bool(word.text) for word in words)}, "
         f"and {len(ran)} ran, in {len({word.shape for word in ran})} shapes")
    check("many ran", len(ran) > len(words) / 4)
    check_none("LLVM knows all that ran, by a name of its row", misnamed(words))
    check_none("no form that runs is refused for other registers or numbers",
               refused_in_part(words))
    check_none("validate's reading of each branch and access is the engine's",
               [word for word in ran if word.verdict != "agreed"])

    add = next(word for word in ran if word.text.startswith("madd"))
    check("planted: a wrong name, an undefined word and a refused one are found",
          misnamed([replace(add, names="sub")]) and misnamed([replace(add, text="")]) and
          refused_in_part([add, replace(add, outcome="unsupported")]))


def test_code(name, least, *files, within=""):
    """Of the instructions in these files, or in the members of an archive that match."""
    listing = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", *files], text=True)
    chosen = "".join(part for part in re.split(r"(?m)^(?=\S+: +file format)", listing)
                     if re.match(within, part))
    found = Counter(re.findall(r"(?m)^ *\w+:\t(\w{8}) \t([a-z]\S*)", chosen))
    lacking = Counter()
    for (value, mnemonic), word in zip(found, in_engine(given=[value for value, _ in found]),
                                       strict=True):
        if word.outcome == "unsupported":
            lacking[mnemonic] += found[value, mnemonic]
    check(f"{name}: {lacking.total()} of {found.total()} instructions are unsupported",
          found.total() > 1000 and lacking.total() <= found.total() * (1 - least / 100), lacking)


def test_loops():
    """Ordinary loops over arrays of each type T, which the compilers turn into NEON."""
    common = [
        "T: a[i] = b[i] * k + c[i]", "T: a[i] = b[i] > c[i] ? b[i] : k", "T: a[i] = b[i] == k",
        "T: a[i] = b[i] <= 0 ? -b[i] : c[i] / 7", "T: a[i] = b[2 * i] - b[2 * i + 1] + c[n - i]",
        "char: a[i] = b[i] > 100 ? 100 : b[i] < 1 ? 0 : b[i]", "W: a[i] += (W)b[i] * k",
        "float: a[i] = b[i]", "int: a[i] = b[i]", "W: s += b[i]", "W: s += (W)b[i] * c[i]",
        "T: s = s > b[i] ? s : b[i]", "int: s += abs((int)(b[i] - c[i]))",
    ]
    integer = [
        "T: a[i] = (b[i] + c[i]) >> 1", "T: a[i] = (b[i] + c[i] + 1) >> 1",
        "T: a[i] = (b[i] * c[i] + 128) >> 8", "T: a[i] = (b[i] + 8) >> 4",
        "T: a[i] = b[i] % 10 << (c[i] & 7)", "T: a[i] = __builtin_popcount(b[i])",
    ]
    real = [
        "T: a[i] = sqrt(b[i]) + floor(c[i])", "T: a[i] = round(b[i]) + rint(c[i])",
        "T: a[i] = fmax(b[i], fmin(c[i], k))", "T: a[i] = fabs(b[i]) > fabs(c[i]) ? k : 0",
        "long: a[i] = lround(b[i])", "T: s = fmax(s, b[i])",
    ]
    source = "#include <stdlib.h>\n#include <tgmath.h>\n"
    for kind, wide, more in [("unsigned char", "unsigned", integer), ("short", "int", integer),
                             ("unsigned", "unsigned long", integer), ("long", "long", integer),
                             ("float", "double", real), ("double", "double", real)]:
        for to, _, body in (loop.partition(":") for loop in common + more):
            source += (f"{to} loop{len(source)}({to} *restrict a, T *b, T *c, T k, int n) "
                       f"{{ {to} s = 0; for (int i = 0; i < n; i++) {body}; return s; }}\n"
                       ).replace("T", kind).replace("W", wide)
    Path("loops.c").write_text(source)
    for compiler in ["aarch64-linux-gnu-gcc"], ["clang-19", "--target=aarch64-linux-gnu"]:
        subprocess.run([*compiler, "-O3", "-fno-math-errno", "-c", "loops.c"], check=True)
        test_code(f"loops that {compiler[0]} vectorised", 100, "loops.o")


test_random()
test_code("glibc's string functions, but for MOPS", 100, LIBRARIES / "libc.a",
          within=r"(raw)?w?(mem|str|stp|wcs)(?!to|fmon|ftime|ptime|.*mops).*\.o:")
test_code("Lua, gzip, xz and sort", 99.99, GUEST / "usr/bin/lua5.4", GUEST / "bin/gzip",
          GUEST / "lib/aarch64-linux-gnu/liblzma.so.5", GUEST / "usr/bin/sort")
test_loops()
finish()
