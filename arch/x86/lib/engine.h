/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The run-ahead engine: an x86-64 user-mode interpreter with no side effects.
 *
 * It is exact, or it stops before the instruction and names the reason, so its
 * state is always one that the thread passes through. It neither allocates nor
 * locks, touches no floating-point register, and calls nothing but its host.
 */
#ifndef PMU_EXT_X86_ENGINE_H
#define PMU_EXT_X86_ENGINE_H

#include "kmod/lib/portable.h"
#include "uapi/pmu_ext.h"

#define X86_PAGE_SIZE		4096ULL
#define X86_MAX_INSN_LEN	15
/* A window calls map_page() at most this often. */
#define X86_MAX_PAGES		192

/* In the order of the instruction encoding, which is not perf's. */
enum x86_gpr {
	X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI,
	X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
	X86_NR_GPRS
};

struct x86_regs {
	u64 gpr[X86_NR_GPRS];
	u64 ip;
	u64 flags;
	u64 fs_base;
	u64 gs_base;
};

/*
 * The thread's vector registers, as pointers into the host's XSAVE image that
 * stay valid for the window. NULL stands for a component that is all zeros.
 */
struct x86_vector_state {
	const u8 *xmm;		/* 16 x 16 bytes */
	const u8 *ymm_high;	/* 16 x 16 */
	const u8 *opmask;	/* 8 x 8 */
	const u8 *zmm_high;	/* 16 x 32 */
	const u8 *zmm_16_31;	/* 16 x 64 */
	const u8 *x87;		/* 8 x 16, from the top of the stack */
	u32 mxcsr;
	u16 fcw;		/* x87 control word; 0x37f in the initial state */
	u16 fsw;		/* x87 status word */
	u8 x87_in_use;		/* the abridged tag word */
};

enum x86_page_right {
	X86_PAGE_READ	= 1,
	X86_PAGE_WRITE	= 2,
	X86_PAGE_EXEC	= 4,
};

struct x86_page {
	/*
	 * The page's bytes, valid for the window; other threads may change them
	 * at any time. Pages with equal pointers are aliases of one memory.
	 */
	const u8 *bytes;
	/* The right that was asked for, and any other that the host vouches for. */
	unsigned int rights;
};

/* One data access, or its part in one page. */
struct x86_access {
	u64 addr;		/* linear address of this part */
	const u8 *bytes;	/* where the host maps it */
	u16 size;		/* of this part */
	u16 width;		/* of the whole operand */
	bool load;		/* both are set for read-modify-write */
	bool store;
	bool locked;
	bool continued;		/* the second part of a page-crossing operand */
};

/* Hosts embed this and find their own state with container_of(). */
struct x86_host {
	/* Look up the page at @addr. Returns PMU_EXT_STOP_NONE, or why not. */
	enum pmu_ext_stop (*map_page)(struct x86_host *host, u64 addr,
				      enum x86_page_right right, struct x86_page *page);
	/* Called at most once in a window, if needed. False: state unknown. */
	bool (*vector_state)(struct x86_host *host, struct x86_vector_state *state);
	/*
	 * Optional. Told of each data access before the engine touches its cache
	 * line. The instruction may still stop the window after that.
	 */
	void (*observe)(struct x86_host *host, const struct x86_access *access);
	/* The thread has a CET shadow stack, so rdssp is no longer a no-op. */
	bool shadow_stack;
};

enum x86_branch_class {
	X86_BRANCH_NONE,
	X86_BRANCH_JCC,		/* loop and jrcxz too */
	X86_BRANCH_JMP,
	X86_BRANCH_IND_JMP,
	X86_BRANCH_CALL,
	X86_BRANCH_ZERO_CALL,	/* a call to the next instruction */
	X86_BRANCH_IND_CALL,
	X86_BRANCH_RET,
	/* These end a window, so only x86_branch_classify() gives them. */
	X86_BRANCH_SYSCALL,
	X86_BRANCH_SYSRET,
	X86_BRANCH_INT,
	X86_BRANCH_IRET,
	X86_NR_BRANCH_CLASSES
};

struct x86_branch {
	u64 from;
	u64 to;			/* the next instruction, if not taken */
	u32 insns;		/* in the window so far, this one included */
	u8 len;
	u8 class;		/* enum x86_branch_class */
	bool taken;
};

/* What x86_engine_run() collects. */
struct x86_branch_log {
	struct x86_branch *entries;
	unsigned int capacity;
	unsigned int count;	/* the engine appends here */
	u32 classes;		/* BIT(class) for each class to log */
	bool not_taken;		/* log conditional branches that are not taken too */
};

struct x86_engine;

/**
 * x86_engine_size() - Bytes that an engine needs, aligned to 64.
 *
 * Return: A constant, at most 192 KiB.
 */
size_t x86_engine_size(void);

/**
 * x86_engine_init() - Prepare an engine for this machine's CPU, once.
 * @engine: x86_engine_size() bytes of zeros.
 */
void x86_engine_init(struct x86_engine *engine);

/**
 * x86_engine_start() - Begin a window, and forget the last one.
 * @engine: The engine.
 * @host: Supplies the thread's memory and vector state.
 * @regs: Where the thread stands.
 * @budget: The most instructions to run. A long string operation counts as many.
 */
void x86_engine_start(struct x86_engine *engine, struct x86_host *host,
		      const struct x86_regs *regs, u32 budget);

/**
 * x86_engine_run() - Run until the log is full or the window must end.
 * @engine: The engine.
 * @log: Receives the branches, oldest first.
 *
 * Return: PMU_EXT_STOP_ENOUGH with the engine at the last branch's target, from
 * where it can run on; otherwise why the window ended.
 */
enum pmu_ext_stop x86_engine_run(struct x86_engine *engine, struct x86_branch_log *log);

/**
 * x86_engine_step() - Run one instruction; a string operation runs whole.
 * @engine: The engine.
 * @branch: Describes the instruction; of class X86_BRANCH_NONE for no branch.
 *
 * Return: PMU_EXT_STOP_NONE if it ran, otherwise why the window ended.
 */
enum pmu_ext_stop x86_engine_step(struct x86_engine *engine, struct x86_branch *branch);

/**
 * x86_engine_regs() - The registers before the next instruction.
 * @engine: The engine.
 * @regs: Receives them.
 *
 * Return: The flags that the architecture leaves undefined here.
 */
u64 x86_engine_regs(const struct x86_engine *engine, struct x86_regs *regs);

/**
 * x86_engine_insns() - Instructions run since the window began.
 * @engine: The engine.
 *
 * Return: The count.
 */
u32 x86_engine_insns(const struct x86_engine *engine);

/**
 * x86_engine_read() - Read memory as the thread will see it, stores included.
 * @engine: The engine, running or stopped.
 * @addr: Linear address.
 * @buf: Receives the bytes.
 * @size: At most 64.
 *
 * The host's observer is not told.
 *
 * Return: False if a byte is unknown or out of reach.
 */
bool x86_engine_read(struct x86_engine *engine, u64 addr, void *buf, unsigned int size);

/**
 * x86_branch_classify() - The branch class of an instruction, as LBR filters see it.
 * @bytes: The instruction.
 * @size: How many bytes may be read.
 *
 * Return: X86_BRANCH_NONE for anything but a whole branch instruction.
 */
enum x86_branch_class x86_branch_classify(const u8 *bytes, unsigned int size);

#endif /* PMU_EXT_X86_ENGINE_H */
