// SPDX-License-Identifier: GPL-2.0
/*
 * perf record -u and --filter attach a BPF program to an event. Nothing may get past it,
 * whether the kernel lets the module run it or not.
 */
#include <linux/bpf.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "stress.h"

#define TICKS	10

struct outcome {
	__u64 records, withheld;
};

static int program_that_returns(int verdict)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = verdict },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	attr.insns = (__u64)code;
	attr.insn_cnt = ARRAY_SIZE(code);
	attr.license = (__u64)"GPL";
	return syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

/* With a negative @program, none is attached. */
static struct outcome record(int pmu, int program)
{
	struct perf_event_attr attr = recording_attr(pmu, NS_PER_MS);
	struct module_state before, after;
	struct outcome outcome = {};
	static struct ring ring;
	struct sample sample;
	char byte;

	attr.disabled = 1;
	if (ring_map(&ring, perf_open_self(&attr), 64) ||
	    (pmu == PT && ring_map_aux(&ring, 64, false)) ||
	    (program >= 0 && ioctl(ring.fd, PERF_EVENT_IOC_SET_BPF, program)))
		abort();
	module_read(&before);
	ioctl(ring.fd, PERF_EVENT_IOC_ENABLE, 0);
	do {
		spin_ms(TICKS);
		module_read(&after);
	} while (after.pmus[pmu].ticks < before.pmus[pmu].ticks + TICKS);

	outcome.withheld = after.pmus[pmu].withheld - before.pmus[pmu].withheld;
	outcome.records = pmu == PT ? ring_read_aux(&ring, &byte, 1) :
				      ring_next_sample(&ring, &attr, &sample);
	ring_unmap(&ring);
	close(ring.fd);
	return outcome;
}

TEST(no_record_gets_past_a_program)
{
	int drop = program_that_returns(0), keep = program_that_returns(1);
	bool withheld = false;

	if (access("/proc/sys/kernel/unprivileged_bpf_disabled", F_OK))
		SKIP(return, "this kernel has no BPF");
	ASSERT_GE(drop, 0);

	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		struct outcome plain = record(pmu, -1), kept = record(pmu, keep);

		EXPECT_GT(plain.records, 0);
		EXPECT_EQ(plain.withheld, 0);
		EXPECT_EQ(record(pmu, drop).records, 0);

		TH_LOG("%s: the program %s", pmu_names[pmu], kept.records ? "runs" : "cannot run");
		EXPECT_NE(!kept.records, !kept.withheld);
		withheld |= kept.withheld;
	}
	EXPECT_EQ(!system("dmesg | grep -q 'pmu_ext: .*BPF'"), withheld);
	EXPECT_EQ(!system("pmu-user status | grep -Eq 'withheld[^0-9]*[1-9]'"), withheld);
}

TEST_HARNESS_MAIN
