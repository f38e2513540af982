// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kmod/lib/branch/first_stack.h"
#include "user/lib/inprocess/collector.h"
#include "user/lib/perfdata/proc.h"
#include "user/lib/record/access.h"
#include "user/lib/record/sample.h"
#include "user/lib/util/array.h"
#include "user/lib/util/now.h"
#include "user/lib/util/read_line.h"

/* A process knows only the ids of its own namespace, which is told in the bits above them. */
#define PID_BITS	22
#define MAX_NAMESPACES	(1 << (31 - PID_BITS))

struct process {
	u32 pid, parent;
	u32 image;		/* 0 until the library has spoken from it */
	u64 started;		/* the order of its last RING_STARTED, plus one */
	bool ending, gone;

	/* The program that it is about to run, or runs without the library. */
	bool awaited;
	enum program_obstacle obstacle;
	char program[RING_NAME_SIZE];
};

struct ready_slot {
	u64 order;
	u32 index;
};

struct collector {
	struct record_job *job;
	const struct perf_event_attr *attr;
	struct inprocess_ring *ring;
	u32 nr_slots;
	struct ready_slot *ready;
	struct process *processes;	/* those that may still be running */
	size_t nr_processes;
	u64 namespaces[MAX_NAMESPACES];
	u32 nr_namespaces;
	u64 began;			/* as files are stamped */
	u64 now, last_time, lost;
	struct sample_request request;
	struct first_stack first_stack;
	struct ring_message message;	/* a copy, which no other process can change */
};

const char *collector_explain(enum program_obstacle obstacle)
{
	switch (obstacle) {
	case PROGRAM_STATIC:
		return "a static program loads no library";
	case PROGRAM_GO:
		return "a Go program keeps its signals and threads to itself";
	case PROGRAM_PRIVILEGED:
		return "a program that gains privileges ignores LD_PRELOAD";
	case PROGRAM_FOREIGN:
		return "a 32-bit or foreign program cannot load the library";
	case PROGRAM_OTHER_LIBC:
		return "the library needs a program linked with glibc";
	case PROGRAM_CUT_OFF:
		return "its parent could no longer reach the library through /proc";
	case PROGRAM_RECORDED:
		return "another pmu-user records it";
	default:
		return "it ran or ended without loading the library";
	}
}

static struct emit_origin origin_now(struct collector *collector, u32 pid)
{
	return (struct emit_origin){ .pid = pid, .tid = pid, .time = collector->last_time };
}

static struct process *find_process(struct collector *collector, u32 pid)
{
	for (size_t i = collector->nr_processes; i--;)
		if (collector->processes[i].pid == pid)
			return &collector->processes[i];
	return NULL;
}

static struct process *add_process(struct collector *collector, u32 pid, u32 parent)
{
	struct emit_origin origin = origin_now(collector, pid);
	struct process *process;

	emit_fork(collector->job, &origin, parent, parent);
	collector->processes = array_grow(collector->processes, collector->nr_processes,
					  sizeof(*collector->processes));
	process = &collector->processes[collector->nr_processes++];
	*process = (struct process){ .pid = pid, .parent = parent };
	return process;
}

static void give_up_waiting(struct collector *collector, struct process *process)
{
	char text[128];

	if (!process->awaited)
		return;
	snprintf(text, sizeof(text), "not recorded: %s; try --recorder=ptrace",
		 collector_explain(process->obstacle));
	outcome_note(collector->job->outcome, (pid_t)process->pid, process->program, text);
	process->awaited = false;
}

/* Returns whether there were any. */
static bool free_abandoned_slots(struct collector *collector, u32 image)
{
	u32 *states = collector->ring->states;
	bool any = false;

	for (u32 i = 0; image && i < collector->nr_slots; i++) {
		if (READ_ONCE(states[i]) == image) {
			WRITE_ONCE(states[i], RING_SLOT_FREE);
			any = true;
		}
	}
	return any;
}

static void end_process(struct collector *collector, struct process *process)
{
	struct emit_origin origin = origin_now(collector, process->pid);

	give_up_waiting(collector, process);
	if (free_abandoned_slots(collector, process->image) && !process->ending)
		outcome_note(collector->job->outcome, (pid_t)process->pid, NULL,
			     "killed while the recorder was at work in it; if that was by its own seccomp filter, use --recorder=ptrace");
	emit_exit(collector->job, &origin, process->parent, process->parent);
	*process = collector->processes[--collector->nr_processes];
}

static u32 outer_id(struct collector *collector, u32 id)
{
	u64 inode = collector->message.pid_namespace;
	u32 index = 0;

	while (inode && index < collector->nr_namespaces && collector->namespaces[index] != inode)
		index++;
	if (index == MAX_NAMESPACES)
		index--;
	else if (index == collector->nr_namespaces)
		collector->namespaces[collector->nr_namespaces++] = inode;
	return index << PID_BITS | (id & (BIT(PID_BITS) - 1));
}

static void take_start(struct collector *collector, const struct emit_origin *origin)
{
	const struct ring_message *message = &collector->message;
	struct process *process = find_process(collector, origin->pid);
	bool exec = message->kind == RING_STARTED;

	/* The pid has been used again. */
	if (process && (!exec || (process->ending && !process->awaited))) {
		end_process(collector, process);
		process = NULL;
	}
	if (!process)
		process = add_process(collector, origin->pid, outer_id(collector, message->parent));
	if (process->obstacle != PROGRAM_FIT)
		give_up_waiting(collector, process);
	free_abandoned_slots(collector, process->image);
	*process = (struct process){
		.pid = process->pid,
		.parent = process->parent,
		.image = message->image,
		.started = exec ? message->order + 1 : 0,
	};
	emit_comm(collector->job, origin, message->name, exec);
}

static void await_program(struct process *process, const char *name, enum program_obstacle obstacle)
{
	process->awaited = true;
	process->obstacle = obstacle;
	snprintf(process->program, sizeof(process->program), "%.*s", RING_NAME_SIZE - 1, name);
}

static void take_exec(struct collector *collector, u32 sender)
{
	const struct ring_message *message = &collector->message;
	u32 pid = outer_id(collector, message->exec.pid);
	struct process *process = find_process(collector, pid);

	/* A spawned child may have spoken before its parent, and even have gone on to another. */
	if (process && process->started > message->exec.order) {
		if (message->exec.obstacle == PROGRAM_STATIC) {
			struct process passed = { .pid = pid };

			await_program(&passed, message->exec.name, PROGRAM_STATIC);
			give_up_waiting(collector, &passed);
		}
		return;
	}
	process = process ?: add_process(collector, pid, sender);
	await_program(process, message->exec.name, message->exec.obstacle);
	process->awaited = message->kind == RING_EXEC;
}

static void take_sample(struct collector *collector, const struct emit_origin *origin)
{
	const struct perf_event_attr *attr = collector->attr;
	struct ring_message *message = &collector->message;
	struct sample *taken = &message->sample.taken;
	struct perf_sample sample = { .period = attr->sample_period };
	bool new_thread = message->sample.first && origin->tid != origin->pid;
	struct record_sample_regs regs;

	if (new_thread)
		emit_fork(collector->job, origin, origin->pid, origin->pid);
	if (message->sample.renamed)
		emit_comm(collector->job, origin, message->name, false);
	taken->branches.nr = MIN(taken->branches.nr, ARRAY_SIZE(taken->branches.entries));
	taken->chain.nr = MIN(taken->chain.nr, ARRAY_SIZE(taken->chain.ip));
	if (collector->request.branches.every_kind &&
	    !first_stack_admits(&collector->first_stack, origin->pid, true, taken->branches.nr))
		return;
	if (!record_access_admit(collector->job, origin, taken))
		return;
	record_sample_fill(&sample, &regs, attr, taken, message->sample.native ?
			   PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);
	for (int copies = MIN(message->sample.copies, RING_MAX_COPIES); copies; copies--)
		emit_sample(collector->job, origin, &sample);
}

static void take_ending(struct collector *collector, u32 pid)
{
	const struct ring_message *message = &collector->message;
	struct process *process = find_process(collector, pid);
	struct outcome *outcome = collector->job->outcome;

	if (process)
		process->ending = true;
	if (message->missed & RING_MISSED_BY_TICK)
		outcome_note(outcome, (pid_t)pid, NULL,
			     "too few samples of threads that run between two ticks of the scheduler; use -F 1000, or an idler machine");
	if (message->missed & RING_MISSED_THREADS)
		outcome_note(outcome, (pid_t)pid, NULL,
			     "over a fifth of the user time is missing, from threads that bypass pthread_create() or really block SIGURG; try --recorder=ptrace");
}

static void take_map(struct collector *collector, const struct emit_origin *origin)
{
	struct ring_message *message = &collector->message;
	struct perf_mmap *map = &message->map.fields;
	struct stat file;

	message->map.name[sizeof(message->map.name) - 1] = '\0';
	map->filename = message->map.name;
	map->build_id_size = MIN(map->build_id_size, sizeof(map->build_id));
	/* A record holds an inode or a build id, and every reader knows the first. */
	if (map->build_id_size && !stat(map->filename, &file) && file.st_ino == map->inode &&
	    (u64)file.st_ctim.tv_sec * NS_PER_SECOND + file.st_ctim.tv_nsec < collector->began)
		map->build_id_size = 0;
	emit_map(collector->job, origin, map);
}

static void take_message(struct collector *collector)
{
	struct ring_message *message = &collector->message;
	struct emit_origin origin = {
		.pid = outer_id(collector, message->pid),
		.tid = outer_id(collector, message->tid),
		.cpu = message->cpu,
		/* A sender may have been preempted, or live in another time namespace. */
		.time = MAX(MIN(message->time, collector->now), collector->last_time),
	};

	collector->last_time = origin.time;
	message->name[sizeof(message->name) - 1] = '\0';
	switch (message->kind) {
	case RING_SAMPLE:
		take_sample(collector, &origin);
		break;
	case RING_MAP:
		take_map(collector, &origin);
		break;
	case RING_FORKED:
	case RING_STARTED:
		take_start(collector, &origin);
		break;
	case RING_EXEC:
	case RING_EXEC_FAILED:
		take_exec(collector, origin.pid);
		break;
	case RING_THREAD_ENDED:
		emit_exit(collector->job, &origin, origin.pid, origin.pid);
		break;
	case RING_ENDING:
		take_ending(collector, origin.pid);
		break;
	case RING_WITHDRAWN:
		outcome_note(collector->job->outcome, (pid_t)origin.pid, message->name,
			     "not recorded, nor its children, once its seccomp filter forbade the recorder's system calls; try --recorder=ptrace");
		break;
	}
}

/* Copies no more than the message holds, which for most is a twentieth of its slot. */
static void copy_message(struct ring_message *to, const struct ring_message *from)
{
	const struct sample_chain *chain = &from->sample.taken.chain;
	size_t size = offsetof(struct ring_message, exec) + sizeof(from->exec);

	if (from->kind == RING_SAMPLE)
		size = (const u8 *)&chain->ip[MIN(READ_ONCE(chain->nr), ARRAY_SIZE(chain->ip))] -
		       (const u8 *)from;
	else if (from->kind == RING_MAP)
		size = offsetof(struct ring_message, map) + sizeof(from->map);
	memcpy(to, from, MIN(size, sizeof(*to)));
}

static int compare_order(const void *a, const void *b)
{
	u64 left = ((const struct ready_slot *)a)->order;
	u64 right = ((const struct ready_slot *)b)->order;

	return (left > right) - (left < right);
}

/* What is sent during the scan waits, or it could overtake its sender's message before. */
static void take_messages(struct collector *collector)
{
	struct inprocess_ring *ring = collector->ring;
	u64 posted = __atomic_load_n(&ring->posted, __ATOMIC_ACQUIRE);
	u32 count = 0;

	collector->now = now_ns(collector->attr->use_clockid ? collector->attr->clockid :
							       CLOCK_MONOTONIC);
	for (u32 i = 0; i < collector->nr_slots; i++)
		if (__atomic_load_n(&ring->states[i], __ATOMIC_ACQUIRE) == RING_SLOT_READY &&
		    ring->slots[i].order < posted)
			collector->ready[count++] = (struct ready_slot){ ring->slots[i].order, i };
	qsort(collector->ready, count, sizeof(*collector->ready), compare_order);
	for (u32 i = 0; i < count; i++) {
		u32 index = collector->ready[i].index;

		copy_message(&collector->message, &ring->slots[index]);
		__atomic_store_n(&ring->states[index], RING_SLOT_FREE, __ATOMIC_RELEASE);
		take_message(collector);
	}
}

static void take_losses(struct collector *collector)
{
	u64 lost = READ_ONCE(collector->ring->counts[RING_LOST]);
	struct emit_origin origin = origin_now(collector, 0);

	if (lost > collector->lost)
		emit_lost(collector->job, &origin, lost - collector->lost);
	collector->lost = lost;
}

/* In a container, an orphan may stay one for good. */
static bool is_zombie(u32 pid)
{
	char line[128];
	const char *rest;

	if (!proc_is_ours() || !read_line(line, sizeof(line), "/proc/%u/stat", pid))
		return false;
	rest = strrchr(line, ')');
	return rest && !strncmp(rest, ") Z", 3);
}

static bool is_gone(const struct process *process, bool last)
{
	if (last && process->ending)
		return true;
	/* One in another namespace cannot be asked, but has had a round to end in. */
	if (process->pid >> PID_BITS)
		return process->ending;
	return (kill((pid_t)process->pid, 0) && errno == ESRCH) ||
	       (last && is_zombie(process->pid));
}

static void drain(struct collector *collector, bool last)
{
	/* All that a process has sent is there if it had gone before the scan. */
	for (size_t i = 0; i < collector->nr_processes; i++)
		collector->processes[i].gone = is_gone(&collector->processes[i], last);
	take_messages(collector);
	take_losses(collector);
	for (size_t i = collector->nr_processes; i--;)
		if (collector->processes[i].gone)
			end_process(collector, &collector->processes[i]);
}

void collector_drain(struct collector *collector)
{
	drain(collector, false);
}

struct collector *collector_new(struct record_job *job, struct share *share)
{
	struct collector *collector = must(aligned_alloc(64, sizeof(*collector)));
	const char *command = job->options->command[0];
	struct stat namespace = {};

	stat("/proc/self/ns/pid", &namespace);
	*collector = (struct collector){
		.job = job,
		.attr = &job->plan->events[0].spec.attr,
		.ring = share->ring,
		.nr_slots = share->nr_slots,
		.ready = must(calloc(share->nr_slots, sizeof(*collector->ready))),
		.namespaces = { namespace.st_ino },
		.nr_namespaces = 1,
		.began = now_ns(CLOCK_REALTIME_COARSE),
	};
	collector->last_time = now_ns(collector->attr->use_clockid ? collector->attr->clockid :
								     CLOCK_MONOTONIC);
	sample_request_user(&collector->request, collector->attr);
	await_program(add_process(collector, job->running, getpid()), basename(command),
		      PROGRAM_FIT);
	return collector;
}

static void warn_of_counts(struct collector *collector)
{
	struct outcome *outcome = collector->job->outcome;
	const u64 *counts = collector->ring->counts;

	if (counts[RING_UNPACED])
		outcome_warn(outcome, "%llu threads gave no samples, for want of a %s",
			     counts[RING_UNPACED], collector->ring->paced_by_event ?
			     "perf event: raise ulimit -l, or leave the rate at its default" :
			     "timer: raise ulimit -i");
	if (counts[RING_UNMAPPED])
		outcome_warn(outcome,
			     "%llu samples were dropped, as their mappings could not be read from /proc, or not in time",
			     counts[RING_UNMAPPED]);
}

void collector_finish(struct collector *collector)
{
	/* The first may bring news of processes, which the second finds gone. */
	drain(collector, true);
	drain(collector, true);
	for (size_t i = 0; i < collector->nr_processes; i++)
		if (collector->processes[i].obstacle != PROGRAM_FIT)
			give_up_waiting(collector, &collector->processes[i]);
	warn_of_counts(collector);
	free(collector->processes);
	free(collector->ready);
	free(collector);
}
