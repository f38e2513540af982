/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The run-ahead engine: an interpreter with no side effects. This is all that neutral
 * code knows of an architecture, which implements it under arch/NAME/lib/.
 *
 * It is exact, or it stops before the instruction and names the reason, so its
 * state is always one that the thread passes through. It neither allocates nor
 * locks, touches no floating-point register, and calls nothing but its host.
 */
#ifndef PMU_EXT_ENGINE_H
#define PMU_EXT_ENGINE_H

#include "kmod/lib/portable.h"
#include "uapi/pmu_ext.h"

#define ENGINE_PAGE_SIZE		4096ULL
/* A window calls map_page() at most this often. */
#define ENGINE_MAX_PAGES		192
#define ENGINE_MAX_GPRS		32

struct engine_regs {
	u64 ip;
	u64 flags;
	u64 mode;			/* what no window reads or changes, for perf */
	u64 base[2];			/* of thread-local storage */
	u64 gpr[ENGINE_MAX_GPRS];	/* as the instruction set numbers them */
};

/* The thread's floating-point and vector registers, as the architecture defines them. */
struct engine_vectors;

enum engine_page_right {
	ENGINE_PAGE_READ	= 1,
	ENGINE_PAGE_WRITE	= 2,
	ENGINE_PAGE_EXEC	= 4,
};

struct engine_page {
	/*
	 * The page's bytes, valid for the window; other threads may change them
	 * at any time. Pages with equal pointers are aliases of one memory.
	 */
	const u8 *bytes;
	/* The right that was asked for, and any other that the host vouches for. */
	unsigned int rights;
};

/* One data access, or its part in one page. */
struct engine_access {
	u64 addr;		/* linear address of this part */
	const u8 *bytes;	/* where the host maps it */
	u16 size;		/* of this part */
	u16 width;		/* of the whole operand */
	bool load;		/* both are set for read-modify-write */
	bool store;
	bool locked;
	bool continued;		/* the second part of a page-crossing operand */
};

struct engine_callers;

/* Hosts embed this and find their own state with container_of(). */
struct engine_host {
	/* Look up the page at @addr. Returns PMU_EXT_STOP_NONE, or why not. */
	enum pmu_ext_stop (*map_page)(struct engine_host *host, u64 addr,
				      enum engine_page_right right, struct engine_page *page);
	/*
	 * Optional, for memory that the host cannot hold on to. A page's bytes are then only its
	 * name, and are never read: the engine asks for a copy of each 64-byte line, once.
	 * Bit n of @unknown says that byte n is.
	 */
	enum pmu_ext_stop (*copy_line)(struct engine_host *host, u64 addr, const u8 *page,
				       u8 *line, u64 *unknown);
	/* Called at most once in a window, if needed. False: state unknown. */
	bool (*vector_state)(struct engine_host *host, struct engine_vectors *state);
	/*
	 * Optional. Told of each data access before the engine touches its cache
	 * line. The instruction may still stop the window after that. Set it before
	 * engine_start() or engine_step().
	 */
	void (*observe)(struct engine_host *host, const struct engine_access *access);
	void *observer;		/* the observer's own state */
	/* Optional. Asked at most 256 instructions apart; true ends the window. */
	bool (*out_of_time)(struct engine_host *host);
	/*
	 * Whose code this is. Translated code is kept from window to window, and is
	 * erased when this changes, so that no user's windows depend on another's code.
	 */
	u64 owner;
	/* The thread has a shadow stack, so reading its pointer is no longer a no-op. */
	bool shadow_stack;
	/* The code is the kernel's own, which only x86's engine runs. This needs copy_line(). */
	bool kernel;
	/* Nobody needs the general registers, so x86's engine may let them become unknown. */
	bool spares_regs;
	/* For map_page(): the engine says here whether kernel code has opened user memory. */
	bool user_access;
	/* Optional, for kernel code: the chain at the tick, which the engine keeps up to date. */
	struct engine_callers *callers;
};

enum engine_branch_class {
	BRANCH_NONE,
	BRANCH_JCC,		/* loop and jrcxz too */
	BRANCH_JMP,
	BRANCH_IND_JMP,
	BRANCH_CALL,
	BRANCH_ZERO_CALL,	/* a call to the next instruction */
	BRANCH_IND_CALL,
	BRANCH_RET,
	/* These end a window, so only a decoder of recordings gives them. */
	BRANCH_SYSCALL,
	BRANCH_SYSRET,
	BRANCH_INT,
	BRANCH_IRET,
	NR_BRANCH_CLASSES
};

struct engine_branch {
	u64 from;
	u64 to;			/* the next instruction, if not taken */
	u32 insns;		/* in the window so far, this one included */
	u8 len;
	u8 class;		/* enum engine_branch_class */
	bool taken;
};

/* What engine_run() collects. */
struct engine_branch_log {
	struct engine_branch *entries;
	unsigned int capacity;
	unsigned int count;	/* the engine appends here */
	u32 classes;		/* BIT(class) for each class to log */
	bool not_taken;		/* log conditional branches that are not taken too */
};

struct engine;

/**
 * engine_size() - Bytes that an engine needs, aligned to 64.
 *
 * Return: A constant, at most 448 KiB.
 */
size_t engine_size(void);

/**
 * engine_init() - Prepare an engine for this machine's CPU, once.
 * @engine: engine_size() bytes of zeros.
 */
void engine_init(struct engine *engine);

/**
 * engine_start() - Begin a window, and forget the last one.
 * @engine: The engine.
 * @host: Supplies the thread's memory and vector state.
 * @regs: Where the thread stands.
 * @budget: The most instructions to run. A long string operation counts as many.
 */
void engine_start(struct engine *engine, struct engine_host *host,
		  const struct engine_regs *regs, u32 budget);

/**
 * engine_run() - Run until the log is full or the window must end.
 * @engine: The engine.
 * @log: Receives the branches, oldest first.
 *
 * Return: PMU_EXT_STOP_ENOUGH with the engine at the last branch's target or at a
 * pause, from where it can run on; otherwise why the window ended.
 */
enum pmu_ext_stop engine_run(struct engine *engine, struct engine_branch_log *log);

/**
 * engine_pause_at() - Make engine_run() return PMU_EXT_STOP_ENOUGH at a count of instructions.
 * @engine: The engine. An observer may call this too; its instruction is finished first.
 * @insns: As engine_insns() counts; U32_MAX for never, as at the start.
 */
void engine_pause_at(struct engine *engine, u32 insns);

/**
 * engine_step() - Run one instruction; a string operation runs whole. Cancels any pause.
 * @engine: The engine.
 * @branch: Describes the instruction; of class BRANCH_NONE for no branch.
 *
 * Return: PMU_EXT_STOP_NONE if it ran, otherwise why the window ended.
 */
enum pmu_ext_stop engine_step(struct engine *engine, struct engine_branch *branch);

/**
 * engine_get_regs() - The registers before the next instruction.
 * @engine: The engine.
 * @regs: Receives them.
 *
 * Return: The flags that the architecture leaves undefined here.
 */
u64 engine_get_regs(const struct engine *engine, struct engine_regs *regs);

/**
 * engine_insns() - Instructions run since the window began.
 * @engine: The engine.
 *
 * Return: The count; for an observer, without the instruction that is running.
 */
u32 engine_insns(const struct engine *engine);

/**
 * engine_read() - Read memory as the thread will see it, stores included.
 * @engine: The engine, running or stopped.
 * @addr: Linear address.
 * @buf: Receives the bytes.
 * @size: At most 64.
 *
 * The host's observer is not told.
 *
 * Return: False if a byte is unknown or out of reach.
 */
bool engine_read(struct engine *engine, u64 addr, void *buf, unsigned int size);

/**
 * engine_unwind() - Follow frame pointers through memory as a window has left it.
 * @engine: The engine, whose buffered stores may hold the newest frames.
 * @regs: Where the chain starts.
 * @ips: Receives the ip, then the return addresses.
 * @max: Room in @ips.
 *
 * Return: How many were stored.
 */
unsigned int engine_unwind(struct engine *engine, const struct engine_regs *regs, u64 *ips,
			   unsigned int max);

/* The registers that engine_perf_reg() knows, as one of perf's sample_regs masks. */
extern const u64 engine_perf_regs;

u64 engine_perf_reg(const struct engine_regs *regs, unsigned int reg);

#endif /* PMU_EXT_ENGINE_H */
