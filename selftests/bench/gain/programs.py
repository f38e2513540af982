# SPDX-License-Identifier: GPL-2.0
"""An interpreter, a compressor and a parser, from Debian's source packages."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

SELFTESTS = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Program:
    name: str
    sources: list[str]
    flags: list[str]
    train: str  # shell commands, in which $program is the executable
    test: str  # likewise, on other input


def source(package: str) -> Path:
    found = subprocess.check_output([SELFTESTS / "setup/source", package], text=True)
    return Path(found.strip())


def lua(work: Path) -> Program:
    tree, scripts = source("lua5.4") / "src", SELFTESTS / "workloads/lua"
    (work / "lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH ""\n')
    return Program(
        "lua",
        [str(file) for file in sorted(tree.glob("*.c")) if file.stem != "luac"],
        # Without the clock and addresses in its hashes, every run is the same.
        [f"-I{work}", "-DLUA_USE_POSIX", "-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=1"],
        train=f"$program {scripts}/bench.lua 15",
        test=f"$program {scripts}/other.lua",
    )


def bzip2(work: Path) -> Program:
    tree, other = source("bzip2"), source("expat") / "expat"
    names = "blocksort bzip2 bzlib compress crctable decompress huffman randtable"
    return Program(
        "bzip2",
        [str(tree / f"{name}.c") for name in names.split()],
        [],
        train=f"cat {tree}/manual.html {tree}/manual.xml {tree}/*.c | $program | $program -d",
        test=f"cat {other}/doc/reference.html {other}/lib/xmlparse.c | $program | $program -d",
    )


def expat(work: Path) -> Program:
    tree, data = source("expat") / "expat", source("expat") / "testdata/largefiles"
    names = ("lib/xmlparse lib/xmlrole lib/xmltok "
             "xmlwf/codepage xmlwf/unixfilemap xmlwf/xmlfile xmlwf/xmlwf")
    (work / "expat_config.h").write_text("".join(f"#define {line}\n" for line in (
        "BYTEORDER 1234", "XML_CONTEXT_BYTES 1024", "XML_DTD 1", "XML_GE 1", "XML_NS 1",
        "XML_DEV_URANDOM", "HAVE_UNISTD_H")))
    return Program(
        "expat",
        [str(tree / f"{name}.c") for name in names.split()],
        [f"-I{work}", f"-I{tree}/lib"],
        train=f"$program {data}/recset.xml",
        test=f"$program {data}/nes96.xml",
    )


PROGRAMS = {"lua": lua, "bzip2": bzip2, "expat": expat}
