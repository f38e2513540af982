#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""pmu-user trace on recordings of real hardware, as far as no executable is needed."""

import os
from pathlib import Path

import tap
from auxtrace import decode

CAPTURES = Path(os.environ["CAPTURES"])

# As perf report -D counts them; for the ETE file, OpenCSD's trc_pkt_lister.
PACKETS = {
    "pt/hello-cyc.repacked.data": "CYC 4578 TIP.PGE 30 TIP.PGD 30 TNT 2810 TIP 325 FUP 19 "
    "MTC 1468 PSB 1 TSC 1 TMA 1 CBR 1 MODE.Exec 1",
    "pt/tiny-cyc.repacked.data": "CYC 545 TIP.PGE 3 TIP.PGD 3 FUP 1 MTC 538 PSB 1 TSC 1 TMA 1 "
    "CBR 1 MODE.Exec 1",
    "pt/skylake-echo.data": "TIP.PGE 10 TIP.PGD 10 TNT 69516 TIP 12039 FUP 149 MTC 2802 PIP 441 "
    "PSB 10 TSC 24 TMA 24 CBR 24 MODE.Exec 18 MODE.TSX 16",
    "etm/loop.data": "TRACE_ON 2 ASYNC 4 TRACE_INFO 4 ATOM 12 ADDR_CTXT_L_64IS0 2 ADDR_L_64IS0 3",
    "etm/juno-uname-002.repacked.data": "TRACE_ON 43 OVERFLOW 43 EXCEPT 46 EXCEPT_RTN 38 "
    "ASYNC 65 TRACE_INFO 65 ATOM 40869",
    "etm/kernel-truncated.data": "TRACE_ON 58 EXCEPT 2 EXCEPT_RTN 59 ASYNC 14 TRACE_INFO 14 "
    "NOT_SYNC 2 ATOM 18657",
    "etm/ete-unformatted-model.data": "TRACE_ON 2 ASYNC 1 TRACE_INFO 1 ATOM 12",
}
TOTALS = {
    "pt/hello-cyc.repacked.data": ("cycles", 585432),
    "pt/tiny-cyc.repacked.data": ("cycles", 214581),
    "etm/juno-uname-002.repacked.data": ("packets", 57581),
}
PROBLEMS = {
    "etm/juno-uname-002.repacked.data": {"overflow": 43},
    "etm/kernel-truncated.data": {"truncated": 2},
}
TOLD_BY_PACKETS = {"tr strt", "tr end async", "hw int", "tr end hw int"}

if not (CAPTURES / "pt").is_dir():
    tap.skip_all(f"no recordings in {CAPTURES}")

for name, text in PACKETS.items():
    expected = dict(zip(text.split()[::2], map(int, text.split()[1::2]), strict=True))
    counted = decode(CAPTURES / name, "--packets", "--summary")
    summary = counted.summary
    tap.check_equal(f"{name}: packets", expected,
                    {packet: summary["packet_names"].get(packet) for packet in expected})
    tap.check_equal(f"{name}: problems and status",
                    (PROBLEMS.get(name, {}), int(name in PROBLEMS)),
                    ({kind: n for kind, n in summary["problems"].items() if n}, counted.status))
    if name in TOTALS:
        tap.check_equal(f"{name}: {TOTALS[name][0]}", TOTALS[name][1], summary[TOTALS[name][0]])

    blind = decode(CAPTURES / name, "--symfs", ".")
    tap.check(f"{name}: without executables no branch is made up, and the lack is reported",
              blind.status == 4 and "--symfs" in blind.errors
              and {branch[0] for branch in blind.branches} <= TOLD_BY_PACKETS
              and any(kind == "no_code" for kind, _ in blind.problems), blind.errors)

listed = decode(CAPTURES / "pt/tiny-cyc.repacked.data", "--packets").of_type("packet")
tap.check_equal("packets are listed with their whole addresses",
                ["0x401000", "0x401000", "0x40101b"],
                [packet["detail"] for packet in listed if packet["name"] == "TIP.PGE"])

first = decode(CAPTURES / "pt/hello-cyc.repacked.data", "--symfs", ".").of_type("branch")
tap.check_equal("MTC and CYC packets give the times that perf script prints",
                [98874737795028, 98874737795779], [branch["time"] for branch in first])

lost = decode(CAPTURES / "etm/missing-aux.data")
tap.check("trace that never reached the file is named",
          lost.status == 4 and "but the file holds none" in lost.errors, lost)
plain = decode(CAPTURES / "lbr/skylake-echo.data")
tap.check("a recording without trace is refused",
          plain.status == 2 and "holds no trace" in plain.errors, plain)
tap.finish()
