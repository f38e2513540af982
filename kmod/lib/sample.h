/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way from a window to a sample. A host (the module, the library in the
 * process, or ptrace) gives the thread's registers and memory, and writes out
 * what comes back.
 */
#ifndef PMU_EXT_SAMPLE_H
#define PMU_EXT_SAMPLE_H

#include "kmod/lib/access/source.h"
#include "kmod/lib/branch/balance.h"

#define SAMPLE_MAX_FRAMES	512

/* The moment that a sample's ip, registers and call chain describe. */
enum sample_subject {
	SAMPLE_OF_TICK,		/* where the thread stands; no instruction is run */
	SAMPLE_OF_BRANCHES,	/* the end of the branch stack */
	SAMPLE_OF_OP,		/* just before the tagged instruction */
};

/* What an event asks of each of its samples. */
struct sample_request {
	enum sample_subject subject;
	struct lbr_request branches;
	/* A host that can time loads or knows physical addresses fills in the optional part. */
	struct ibs_request op;
	bool next_access;	/* beside branches, the access of the instruction at the ip */
	u16 max_frames;		/* 0 for no call chain */
	/* Where users share a sampler it must be secret, or one could probe another's addresses. */
	u64 salt;
};

/* Laid out as the kernel's struct perf_branch_stack. */
struct sample_branches {
	u64 nr;
	u64 hw_idx;
	struct perf_branch_entry entries[PMU_EXT_LBR_MAX_DEPTH];	/* newest first */
};

/* Laid out as perf's struct perf_callchain_entry: for each mode its marker, ip and callers. */
struct sample_chain {
	u64 nr;
	u64 ip[2 + SAMPLE_MAX_FRAMES];
};

struct sample {
	struct engine_regs regs;
	enum pmu_ext_stop stop;		/* why the window ended */
	u32 insns;			/* how many it ran */
	struct ibs_op op;		/* none, unless op.selected */
	struct data_access data;	/* of @op */
	struct sample_branches branches;
	struct sample_chain chain;
};

/* Serves one window at a time, of any event and any thread. */
struct sampler;

/* A constant. */
size_t sampler_size(void);

/**
 * sampler_init() - Prepare a sampler and its engine, once.
 * @sampler: sampler_size() bytes of zeros, aligned to 64.
 * @seed: For the draw among a window's instructions.
 */
void sampler_init(struct sampler *sampler, u64 seed);

/* For a trace, which is no sample. */
struct engine *sampler_engine(struct sampler *sampler);

/* The most that an event's call chain may have, of both modes together. */
u16 sample_max_frames(const struct perf_event_attr *attr);

/**
 * sample_request_lbr() - Read an event whose config words hold ext_lbr's terms.
 * @request: Receives it.
 * @attr: The event. Its branch filter names its privilege levels.
 *
 * Return: As lbr_request_init().
 */
int sample_request_lbr(struct sample_request *request, const struct perf_event_attr *attr);

/**
 * sample_request_ibs() - Read an event whose config words hold ext_ibs's terms.
 * @request: Receives it, even if it is refused.
 * @attr: The event.
 *
 * Return: As terms_check(), or -EOPNOTSUPP for an event with a branch stack.
 */
int sample_request_ibs(struct sample_request *request, const struct perf_event_attr *attr);

/* As sample_request_lbr(), for a host outside the kernel. There addresses alone mean an op. */
int sample_request_user(struct sample_request *request, const struct perf_event_attr *attr);

/**
 * sample_take() - Run a window and describe it.
 * @sampler: The sampler.
 * @host: The thread's memory, ready for a new window. Its observer is overwritten.
 * @regs: Where the thread stands.
 * @request: The event.
 * @sample: Receives the sample.
 */
void sample_take(struct sampler *sampler, struct engine_host *host, const struct engine_regs *regs,
		 const struct sample_request *request, struct sample *sample);

/* The sample of a tick that can have no window. Its registers are the caller's to set. */
void sample_clear(struct sample *sample);

#endif /* PMU_EXT_SAMPLE_H */
