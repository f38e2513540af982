// SPDX-License-Identifier: GPL-2.0
#include <linux/futex.h>
#include <sys/prctl.h>

#include "user/lib/inprocess/preload/self.h"

struct process self;
__thread u32 self_filtered_child INITIAL_EXEC;

static struct ring_message *claim_slot(u32 limit)
{
	u32 *states = self.ring->states;

	for (u32 i = 0; i < limit; i++) {
		u32 state = RING_SLOT_FREE;

		if (READ_ONCE(states[i]) == RING_SLOT_FREE &&
		    __atomic_compare_exchange_n(&states[i], &state, self.image, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return &self.ring->slots[i];
	}
	return NULL;
}

static void release_slot(const struct ring_message *message, u32 state)
{
	__atomic_store_n(&self.ring->states[message - self.ring->slots], state, __ATOMIC_RELEASE);
}

struct ring_message *message_begin(enum ring_kind kind, u32 tid)
{
	/* Samples leave room for the messages without which later ones make no sense. */
	struct ring_message *message = claim_slot(kind == RING_SAMPLE ? self.nr_slots / 4 * 3 :
								       self.nr_slots);

	if (!message) {
		ring_count(RING_LOST, 1);
		return NULL;
	}
	message->kind = kind;
	message->pid_namespace = self.pid_namespace;
	message->image = self.image;
	message->pid = self.pid;
	message->tid = tid;
	if (self.wants_cpu)
		sys(SYS_getcpu, &message->cpu);
	sys(SYS_prctl, PR_GET_NAME, message->name);
	return message;
}

void message_send(struct ring_message *message)
{
	message->time = clock_read(self.clock);
	message->order = __atomic_fetch_add(&self.ring->posted, 1, __ATOMIC_ACQ_REL);
	release_slot(message, RING_SLOT_READY);
	if (message == &self.ring->slots[self.nr_slots / RING_ALARM_SHARE]) {
		__atomic_add_fetch(&self.ring->alarms, 1, __ATOMIC_RELEASE);
		sys(SYS_futex, &self.ring->alarms, FUTEX_WAKE, 1);
	}
}

void message_abandon(struct ring_message *message)
{
	release_slot(message, RING_SLOT_FREE);
}

void message_post(enum ring_kind kind, u32 tid)
{
	struct ring_message *message = message_begin(kind, tid);

	if (message)
		message_send(message);
}
