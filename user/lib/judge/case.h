/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the judge share while they look at one sample. */
#ifndef PMU_USER_JUDGE_CASE_H
#define PMU_USER_JUDGE_CASE_H

#include "user/lib/judge/report.h"
#include "user/lib/symbols/kernel_text.h"

#define JUDGE_INSN_CACHE_BITS	15
#define JUDGE_PATH_CACHE_BITS	13

/* Why a check cannot be made, and the file that it would take. */
struct obstacle {
	enum judge_reason reason;
	struct image *image;
};

/* What is at an address of the sampled process. */
struct site {
	u64 addr;
	struct obstacle obstacle;	/* if it has a reason, the rest is void */
	struct insn_bytes code;
	struct insn insn;
};

/* A question: can the thread get from one address to another and record nothing? */
struct path_query {
	u64 start;
	u64 goal;
	u32 recorded;		/* the classes that would have left an entry */
	u32 passes_kernel;	/* system calls may lie on the way */
};

struct path {
	enum judge_verdict verdict;
	struct obstacle obstacle;	/* if unchecked */
	u64 blocker;			/* if wrong: where the straightest way ends */
	bool redirects_return;		/* as in struct insn */
};

struct cached_insn {
	const u8 *bytes;
	struct insn insn;
};

struct cached_path {
	struct path_query query;
	u64 generation;
	u32 pid;
	bool valid;
	struct path path;
};

struct judge {
	struct maps *maps;
	struct kernel_text *kernel;	/* or NULL */
	const struct machine *machine;	/* that recorded; NULL for one that is not judged */
	bool machine_assumed;		/* until an executable tells */
	const char *lacked;
	struct judge_report report;
	void *files;		/* the report's, as a tsearch() tree */
	struct judge_fault unshown;	/* stands in for those past the report's last */

	/* The case in hand. */
	const struct judge_event *event;
	const struct perf_record *record;
	const struct perf_sample *sample;
	bool from_engine;
	long entry;

	struct cached_insn insns[1 << JUDGE_INSN_CACHE_BITS];
	struct cached_path paths[1 << JUDGE_PATH_CACHE_BITS];
};

static inline unsigned int hash_bits(u64 value, unsigned int bits)
{
	return value * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

static inline unsigned int judge_cpumode(const struct judge *judge)
{
	return judge->record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline bool judge_is_kernel_window(const struct judge *judge)
{
	return judge->from_engine && judge->sample->nr_branches &&
	       judge_cpumode(judge) == PERF_RECORD_MISC_KERNEL;
}

static inline void judge_right(struct judge *judge, enum judge_check check)
{
	judge->report.counts[check].right++;
}

/* judge.c: counting. A fault's text holds nothing from a file. */
struct judge_fault *judge_wrong(struct judge *judge, enum judge_check check,
				const char *format, ...) __printf(3, 4);
void judge_show(struct judge *judge, struct judge_fault *fault, const char *role, u64 addr);
void judge_blocked(struct judge *judge, enum judge_check check, struct obstacle obstacle);
void judge_unchecked(struct judge *judge, enum judge_check check, enum judge_reason reason);

/* code.c: reading the sampled process's code. */
struct site judge_site(struct judge *judge, u64 addr);
struct path judge_path(struct judge *judge, const struct path_query *query);
bool judge_follows_call(struct judge *judge, u64 addr);

/* The checks, each in the file of its name. */
void judge_branches(struct judge *judge);
void judge_memory(struct judge *judge);
void judge_registers(struct judge *judge);

#endif /* PMU_USER_JUDGE_CASE_H */
