// SPDX-License-Identifier: GPL-2.0
#include <sys/auxv.h>

#include "user/lib/inprocess/preload/self.h"
#include "user/lib/inprocess/preload/signals.h"
#include "user/lib/inprocess/preload/threads.h"

/* The program's handlers run here too, if they ask for an alternate stack and it has set none. */
#define STACK_SIZE	((256 << 10) - 1024)
/* What the handler uses before it moves to a stack of its own. */
#define HANDLER_ROOM	1024
/* The frame of a kernel that does not tell. */
#define USUAL_FRAME	4096

#define VISITS		4

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ	51
#endif

/* The head of the free list counts its changes, so that a stale head is never taken for new. */
#define FREE_COUNT_SHIFT	48
#define FREE_POINTER_MASK	(BIT_ULL(FREE_COUNT_SHIFT) - 1)

/* Never unmapped, but used again: a thread that lives for 0.1 ms cannot afford new pages. */
struct block {
	u8 stack[STACK_SIZE];
	struct thread thread;
	stack_t unused_stack;	/* the program's, if it is too small or disabled */
	struct block *next, *next_free;

	/* From the creator. */
	void *function, *argument;
	struct signal_view view;
};

static struct block *all_blocks, *next_to_visit;
static u64 free_blocks;
static __thread struct block *current INITIAL_EXEC;

static pthread_key_t exit_key;
static bool has_exit_key;

struct thread *threads_caller(void)
{
	return current ? &current->thread : NULL;
}

static bool replace_free_head(u64 *head, const struct block *block)
{
	u64 count = (*head >> FREE_COUNT_SHIFT) + 1;

	return __atomic_compare_exchange_n(&free_blocks, head,
					   count << FREE_COUNT_SHIFT | (uintptr_t)block, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static struct block *get_block(void)
{
	u64 head = __atomic_load_n(&free_blocks, __ATOMIC_ACQUIRE);
	struct block *block;

	while ((block = (struct block *)(uintptr_t)(head & FREE_POINTER_MASK)))
		if (replace_free_head(&head, READ_ONCE(block->next_free)))
			return block;
	block = pages_anywhere(sizeof(*block));
	if (!block) {
		ring_count(RING_UNPACED, 1);
		return NULL;
	}
	while (!__atomic_compare_exchange_n(&all_blocks, &block->next, block, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	return block;
}

static void put_block(struct block *block)
{
	u64 head = READ_ONCE(free_blocks);

	do
		WRITE_ONCE(block->next_free, (struct block *)(uintptr_t)(head & FREE_POINTER_MASK));
	while (!replace_free_head(&head, block));
}

static stack_t stack_of(struct block *block)
{
	return (stack_t){ .ss_sp = block->stack, .ss_size = sizeof(block->stack) };
}

static bool cannot_take_tick(const stack_t *stack)
{
	static size_t needed;

	if (!needed) {
		int saved = errno;

		needed = (getauxval(AT_MINSIGSTKSZ) ?: USUAL_FRAME) + HANDLER_ROOM;
		errno = saved;
	}
	return stack->ss_flags & SS_DISABLE ||
	       (stack->ss_size >= arch_abi.smallest_stack && stack->ss_size < needed);
}

static void install_stack(struct block *block)
{
	stack_t own = stack_of(block);

	/* A sanitizer may have been here first. */
	if (!sys(SYS_sigaltstack, &own, &block->unused_stack) &&
	    !cannot_take_tick(&block->unused_stack))
		sys(SYS_sigaltstack, &block->unused_stack, NULL);
}

static void begin_thread(struct block *block, struct signal_view view)
{
	block->thread = (struct thread){ .tid = sys(SYS_gettid) };
	if (current != block)
		install_stack(block);
	current = block;
	signals_open_thread(view);
	pace_begin(&block->thread.pace, block->thread.tid, block->thread.tid == self.pid);
}

static void end_thread(void *argument)
{
	const stack_t none = { .ss_flags = SS_DISABLE };
	struct block *block = argument;
	stack_t was;

	if (!self.recorded)
		return;
	pace_end(&block->thread.pace);
	current = NULL;
	if (block->thread.sampled && block->thread.tid != self.pid)
		message_post(RING_THREAD_ENDED, block->thread.tid);
	/* It fails in a thread that ends from a handler on that stack. */
	if (sys(SYS_sigaltstack, &none, &was))
		return;
	if (was.ss_sp != block->stack)
		sys(SYS_sigaltstack, &was, NULL);
	put_block(block);
}

void threads_add_caller(void)
{
	struct block *block = current ?: get_block();

	if (block)
		begin_thread(block, signals_view());
}

void threads_forget_others(void)
{
	free_blocks = 0;
	next_to_visit = NULL;
	all_blocks = current;
	if (current) {
		current->next = NULL;
		current->thread = (struct thread){};
	}
}

void threads_pause_caller(void)
{
	if (current)
		pace_stop(&current->thread.pace);
}

void threads_resume_caller(void)
{
	if (current && self.recorded) {
		pace_stop(&current->thread.pace);
		pace_resume(&current->thread.pace, current->thread.tid);
	}
}

void threads_visit_all(void (*visit)(struct pace *pace))
{
	for (struct block *block = __atomic_load_n(&all_blocks, __ATOMIC_ACQUIRE); block;
	     block = block->next)
		visit(&block->thread.pace);
}

void threads_visit_some(void (*visit)(struct pace *pace))
{
	struct block *block = READ_ONCE(next_to_visit) ?:
			      __atomic_load_n(&all_blocks, __ATOMIC_ACQUIRE);

	for (int i = 0; block && i < VISITS; i++, block = block->next)
		if (block != current)
			visit(&block->thread.pace);
	WRITE_ONCE(next_to_visit, block);
}

/* Returns NULL if the thread is to start as the program asked. */
static struct block *prepare_thread(void *function, void *argument)
{
	struct block *block;

	if (!self_is_caller())
		return NULL;
	/* Not at the start, when libpthread may be absent. The first call has no rival. */
	if (!has_exit_key)
		has_exit_key = !NEXT(pthread_key_create)(&exit_key, end_thread);
	self.threaded = true;
	block = self.inherit && has_exit_key ? get_block() : NULL;
	if (block) {
		block->function = function;
		block->argument = argument;
		block->view = signals_view();
	}
	return block;
}

static void enter_thread(struct block *block)
{
	if (self.recorded && !NEXT(pthread_setspecific)(exit_key, block))
		begin_thread(block, block->view);
}

/* A tail call, so that call chains show nothing of this. */
static void *run_pthread(void *argument)
{
	struct block *block = argument;

	enter_thread(block);
	return ((void *(*)(void *))block->function)(block->argument);
}

static int run_c11_thread(void *argument)
{
	struct block *block = argument;

	enter_thread(block);
	return ((thrd_start_t)block->function)(block->argument);
}

int threads_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *),
		   void *argument)
{
	struct block *block;
	int err = EAGAIN;

	if (!NEXT(pthread_create))
		return err;
	block = prepare_thread(function, argument);
	err = NEXT(pthread_create)(thread, attr, block ? run_pthread : function, block ?: argument);
	if (err && block)
		put_block(block);
	return err;
}

int threads_create_c11(thrd_t *thread, thrd_start_t function, void *argument)
{
	struct block *block;
	int result;

	if (!NEXT(thrd_create))
		return thrd_error;
	block = prepare_thread(function, argument);
	result = NEXT(thrd_create)(thread, block ? run_c11_thread : function, block ?: argument);
	if (result != thrd_success && block)
		put_block(block);
	return result;
}

/* The thread's block stands in while the program has no stack that a tick would fit on. */
INTERPOSE int sigaltstack(const stack_t *stack, stack_t *old)
{
	struct block *block = current;
	stack_t own, wanted = { .ss_flags = SS_DISABLE };
	bool stands_in;

	if (!block)
		return NEXT(sigaltstack)(stack, old);
	own = stack_of(block);
	stands_in = stack && cannot_take_tick(stack);
	if (stands_in && !(stack->ss_flags & SS_DISABLE))
		wanted = *stack;
	if (NEXT(sigaltstack)(stands_in ? &own : stack, old))
		return -1;
	if (old && old->ss_sp == own.ss_sp) {
		int in_use = block->unused_stack.ss_size ? old->ss_flags & SS_ONSTACK : 0;

		*old = block->unused_stack;
		old->ss_flags |= in_use;
	}
	if (stands_in)
		block->unused_stack = wanted;
	return 0;
}
