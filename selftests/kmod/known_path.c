// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel code whose path is known, run with interrupts on. Beside it are mock devices, whose
 * reads the CPU's own watchpoints count, at every address by which they can be reached.
 */
#include <linux/hw_breakpoint.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "selftests/kmod/known_path.h"

#define VGA_MEMORY	0xa0000
#define ROM		0xfffff000

struct player;
typedef void (*mark_fn)(unsigned long turn, struct player *player);

struct player {
	struct known_run run;
	u32 __user *word;
	bool unwinding;
	spinlock_t lock;	/* only to be taken */
	mark_fn user_mark;
	/* One word at two addresses. */
	struct page *page;
	u32 *mapped, *direct;
	void __iomem *io;
	struct perf_event * __percpu *watches[2];
};

static u32 *churned;

static noinline void note_callers(struct player *player, enum known_mark mark)
{
	/* Past this function and the mark. */
	stack_trace_save((unsigned long *)player->run.callers[mark], KNOWN_FRAMES, 2);
	barrier();
}

#define DEFINE_MARK(name, number)							\
static __attribute__((__noipa__)) void name(unsigned long turn, struct player *player)	\
{											\
	enum known_mark mark = number;							\
											\
	player->run.wrong_turns += mark == MARK_WRONG;					\
	if (unlikely(player->unwinding))						\
		note_callers(player, mark);						\
	barrier();	/* No tail call. */						\
}

DEFINE_MARK(mark_turn, MARK_TURN)
DEFINE_MARK(mark_irqs_off, MARK_IRQS_OFF)
DEFINE_MARK(mark_even, MARK_EVEN)
DEFINE_MARK(mark_odd, MARK_ODD)
DEFINE_MARK(mark_user, MARK_USER)
DEFINE_MARK(mark_past, MARK_PAST)
DEFINE_MARK(mark_wrong, MARK_WRONG)

static noinline void take_locks(struct player *player, unsigned long turn)
{
	unsigned long flags;

	local_irq_save(flags);
	(irqs_disabled() ? mark_irqs_off : mark_wrong)(turn, player);
	local_irq_restore(flags);
	if (irqs_disabled())
		mark_wrong(turn, player);

	spin_lock(&player->lock);
	WRITE_ONCE(*player->mapped, turn);
	if (READ_ONCE(*player->direct) % 2)
		mark_odd(turn, player);
	else
		mark_even(turn, player);
	spin_unlock(&player->lock);
}

static noinline void follow_path(struct player *player, unsigned long turn)
{
	mark_fn user_mark;
	u32 word;

	if (in_interrupt())
		mark_wrong(turn, player);
	take_locks(player, turn);
	if (put_user(KNOWN_WORD + turn, player->word) || get_user(word, player->word) ||
	    word != KNOWN_WORD + turn)
		mark_wrong(turn, player);
	user_mark = READ_ONCE(player->user_mark);
	user_mark(turn, player);
	barrier();
}

static void churn(unsigned long turn)
{
	u32 *memory = vzalloc(PAGE_SIZE);

	WRITE_ONCE(churned, memory);
	cond_resched();
	vfree(memory);
	/* So that the address is soon another mapping's. */
	vm_unmap_aliases();
	if (turn % 2)
		iounmap(ioremap(ROM, PAGE_SIZE));
}

static noinline void meet_obstacle(struct player *player, unsigned long turn)
{
	unsigned long word = 0;

	switch (player->run.scene) {
	case SCENE_MSR:
		asm volatile("rdmsr" : "=a" (word) : "c" (MSR_EFER) : "rdx");
		break;
	case SCENE_SPIN:
		cpu_relax();
		cpu_relax();
		break;
	case SCENE_DEAD_STACK:
		asm volatile("mov -0x400(%%rsp), %0" : "=r" (word));
		break;
	case SCENE_GUARD_PAGE:
		copy_from_kernel_nofault(&word, (void *)player->mapped + PAGE_SIZE, 1);
		break;
	case SCENE_PEEK:
		copy_from_kernel_nofault(&word, READ_ONCE(churned), 1);
		break;
	case SCENE_CHURN:
		churn(turn);
		break;
	default:
		readl(player->io);
	}
	mark_past(turn, player);
}

static noinline void play(struct player *player)
{
	for (unsigned long turn = 0; turn < player->run.turns; turn++) {
		mark_turn(turn, player);
		(player->run.scene == SCENE_PATH ? follow_path : meet_obstacle)(player, turn);
	}
}

static void count_read(struct perf_event *event, struct perf_sample_data *data,
		       struct pt_regs *regs)
{
	struct player *player = event->overflow_handler_context;

	if (within_module(regs->ip, THIS_MODULE))
		player->run.own_reads++;
	else
		player->run.other_reads++;
}

static int watch(struct player *player, unsigned int slot, const void *addr)
{
	struct perf_event * __percpu *events;
	struct perf_event_attr attr;

	hw_breakpoint_init(&attr);
	attr.bp_addr = (unsigned long)addr;
	attr.bp_len = HW_BREAKPOINT_LEN_4;
	attr.bp_type = HW_BREAKPOINT_RW;
	events = register_wide_hw_breakpoint(&attr, count_read, player);
	if (IS_ERR_VALUE((unsigned long __force)events))
		return (long __force)events;
	player->watches[slot] = events;
	return 0;
}

static int make_device(struct player *player)
{
	switch (player->run.scene) {
	case SCENE_REGISTERS:
		player->io = ioremap(ROM, PAGE_SIZE);
		return player->io ? watch(player, 0, (void __force *)player->io) : -ENOMEM;
	case SCENE_CACHED_DEVICE:
		player->io = (void __force __iomem *)phys_to_virt(VGA_MEMORY);
		return watch(player, 0, phys_to_virt(VGA_MEMORY));
	case SCENE_UNCACHED_RAM:
		player->io = (void __force __iomem *)player->mapped;
		return watch(player, 0, player->mapped) ?: watch(player, 1, player->direct);
	default:
		return 0;
	}
}

static int set_stage(struct player *player)
{
	bool uncached = player->run.scene == SCENE_UNCACHED_RAM;
	const mark_fn marks[NR_MARKS] = {
		mark_turn, mark_irqs_off, mark_even, mark_odd, mark_user, mark_past, mark_wrong,
	};

	for (unsigned int mark = 0; mark < NR_MARKS; mark++)
		player->run.marks[mark] = (unsigned long)marks[mark];
	player->user_mark = mark_user;
	player->unwinding = player->run.scene == SCENE_PATH && player->run.turns == 2;
	spin_lock_init(&player->lock);

	player->page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!player->page)
		return -ENOMEM;
	player->direct = page_address(player->page);
	player->mapped = vmap(&player->page, 1, VM_MAP,
			      uncached ? pgprot_noncached(PAGE_KERNEL) : PAGE_KERNEL);
	return player->mapped ? make_device(player) : -ENOMEM;
}

static void clear_stage(struct player *player)
{
	for (unsigned int slot = 0; slot < ARRAY_SIZE(player->watches); slot++) {
		if (player->watches[slot])
			unregister_wide_hw_breakpoint(player->watches[slot]);
	}
	if (player->run.scene == SCENE_REGISTERS && player->io)
		iounmap(player->io);
	vunmap(player->mapped);
	if (player->page)
		__free_page(player->page);
}

static int run(const char *text, const struct kernel_param *param)
{
	struct known_run __user *asked;
	struct player *player;
	unsigned long addr;
	u32 word;
	int err;

	if (kstrtoul(text, 0, &addr))
		return -EINVAL;
	player = kzalloc(sizeof(*player), GFP_KERNEL);
	if (!player)
		return -ENOMEM;
	asked = (struct known_run __user *)addr;
	player->word = &asked->word;

	/* Runs must be able to overlap. */
	mutex_unlock(&THIS_MODULE->param_lock);
	err = copy_from_user(&player->run, asked, sizeof(*asked)) ? -EFAULT : set_stage(player);
	if (!err) {
		play(player);
		if (player->run.plant_read)
			copy_from_kernel_nofault(&word, (void __force *)player->io, sizeof(word));
	}
	clear_stage(player);
	if (!err && copy_to_user(asked, &player->run, sizeof(*asked)))
		err = -EFAULT;
	kfree(player);
	mutex_lock(&THIS_MODULE->param_lock);
	return err;
}

module_param_call(run, run, NULL, NULL, 0200);
MODULE_PARM_DESC(run, "Run the struct known_run at this address");

MODULE_DESCRIPTION("A known path through the kernel for the pmu_ext selftests");
MODULE_LICENSE("GPL");
