// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kmod/lib/branch/model.h"
#include "user/lib/arch.h"
#include "user/lib/event/open.h"
#include "user/lib/util/read_line.h"

int event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader)
{
	/* The kernel writes to an attr whose size it dislikes. */
	struct perf_event_attr copy = *attr;

	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static int probe(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = event_open(attr, pid, cpu, -1);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

int event_probe(const struct perf_event_attr *attr)
{
	return probe(attr, 0, -1);
}

int event_probe_cpu(const struct perf_event_attr *attr)
{
	return probe(attr, -1, sched_getcpu());
}

bool event_syscall_exists(void)
{
	int saved = errno;
	bool exists;

	syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0);
	exists = errno == EFAULT || errno == EACCES || errno == EPERM;
	errno = saved;
	return exists;
}

bool event_sysctl(const char *name, long *value)
{
	char line[32];

	if (!read_line(line, sizeof(line), "/proc/sys/kernel/%s", name))
		return false;
	*value = strtol(line, NULL, 10);
	return true;
}

/* The counter that paces one of the module's events, or NULL for the timer. */
static const char *trigger_of(const struct event_spec *spec)
{
	u64 trigger = PMU_EXT_TERM_GET(&spec->attr, PMU_EXT_TRIGGER);

	if (!trigger || !pmu_is_module(spec->pmu))
		return NULL;
	return event_term_value_name("trigger", trigger);
}

static const char *beyond_own_code(const struct perf_event_attr *attr)
{
	if (!attr->exclude_kernel)
		return "sampling the kernel, which the u modifier leaves out,";
	if (attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV))
		return "a k or hv branch filter";
	return attr->sample_type & PERF_SAMPLE_PHYS_ADDR ? "--phys-data" : NULL;
}

static void explain_permission(const struct event_spec *spec, pid_t pid, struct failure *why)
{
	const char *what = beyond_own_code(&spec->attr);
	long paranoid = 2, needed = what ? 1 : 2;

	event_sysctl("perf_event_paranoid", &paranoid);
	if (pid == -1) {
		what = "recording whole CPUs";
		needed = 0;
	}
	if (trigger_of(spec) && geteuid())
		failure_set(why,
			    "a trigger other than the timer needs CAP_PERFMON, whatever kernel.perf_event_paranoid is");
	else if (paranoid > needed && geteuid())
		failure_set(why,
			    "%s needs CAP_PERFMON, or kernel.perf_event_paranoid at most %ld (it is %ld)",
			    what ?: "sampling", needed, paranoid);
	else
		failure_set(why,
			    "%m: %s a container's seccomp filter, lockdown or a security module forbids it",
			    pid > 0 ? "the process is another user's, or" : "perhaps");
}

static void explain_unsupported(const struct event_spec *spec, struct failure *why)
{
	const struct perf_event_attr *attr = &spec->attr;

	if (pmu_is_module(spec->pmu))
		failure_set(why,
			    "%s cannot serve these terms, this branch filter or these sample fields together",
			    spec->pmu);
	else if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		failure_set(why,
			    "it has no branch stacks, or not with this filter; see 'pmu-user status'");
	else if (attr->precise_ip)
		failure_set(why, "it cannot be sampled that precisely; leave out a p modifier");
	else
		failure_set(why, "it cannot be sampled, or not with these sample fields");
}

static void explain_invalid(const struct perf_event_attr *attr, struct failure *why)
{
	long limit;

	if (attr->freq && event_sysctl("perf_event_max_sample_rate", &limit) &&
	    attr->sample_freq > (u64)limit)
		failure_set(why, "%llu Hz is above kernel.perf_event_max_sample_rate (%ld)",
			    attr->sample_freq, limit);
	else
		failure_set(why,
			    "the kernel calls its terms, modifiers, branch filter or sample fields invalid");
}

int event_check_model(u64 model, struct failure *why)
{
	if (model >= PMU_EXT_LBR_NR_MODELS || lbr_models[model].depth)
		return 0;
	return fail(why, "the %s model is of an x86 CPU; on %s there is only exact",
		    event_term_value_name("model", model), arch_machine.name);
}

/* Whether a term of the module's is at fault by itself. */
static bool explain_term(const struct event_spec *spec, struct failure *why)
{
	const struct term *terms = pmu_module_terms(spec->pmu), *term = NULL;

	if (terms == lbr_terms &&
	    event_check_model(PMU_EXT_TERM_GET(&spec->attr, PMU_EXT_LBR_MODEL), why))
		return true;
	if (terms)
		terms_check(terms, &spec->attr, &term);
	if (term && term->help)
		failure_set(why, "%s is out of range: it is at most %u", term->name, term->max);
	else if (term)
		failure_set(why, "%s cannot serve the term %s", spec->pmu, term->name);
	return term;
}

static void explain(const struct event_spec *spec, pid_t pid, int err, struct failure *why)
{
	const char *trigger = trigger_of(spec);

	if ((err == ERANGE || err == EOPNOTSUPP) && explain_term(spec, why))
		return;
	errno = err;
	if (err == EACCES || err == EPERM)
		explain_permission(spec, pid, why);
	else if (err == ENODEV && trigger)
		failure_set(why,
			    "this machine has no hardware counter of %s that can interrupt; leave out trigger= to use the timer",
			    trigger);
	else if (err == EBUSY && trigger)
		failure_set(why,
			    "no hardware counter is free to count %s; stop another profiler or the NMI watchdog, or leave out trigger=",
			    trigger);
	else if (err == EBUSY)
		failure_set(why, "another recording has the PMU to itself");
	else if (err == ENOENT || err == ENODEV || err == ENXIO)
		failure_set(why, "this machine has no such event; see 'pmu-user status'");
	else if (err == ERANGE && pmu_is_module(spec->pmu))
		failure_set(why,
			    "a term or the period is out of range; the limits are the model's depth, max_budget, and 1000 for a trigger's period");
	else if (err == ERANGE)
		failure_set(why, "a term or the period is out of range");
	else if (err == EOPNOTSUPP)
		explain_unsupported(spec, why);
	else if (err == EINVAL)
		explain_invalid(&spec->attr, why);
	else if (err == EOVERFLOW && spec->attr.sample_max_stack)
		failure_set(why, "a call chain has at most kernel.perf_event_max_stack frames");
	else if (err == ESRCH)
		failure_set(why, "there is no thread %d", pid);
	else if (err == EMFILE)
		failure_set(why, "%m: each thread needs one for each CPU; raise 'ulimit -Hn'");
	else if (!event_syscall_exists())
		failure_set(why, "this kernel or container has no perf_event_open");
	else
		failure_set(why, "%m");
}

void event_explain(const struct event_spec *spec, pid_t pid, int err, struct failure *why)
{
	explain(spec, pid, err, why);
	failure_set(why, "cannot open %s: %s", spec->name, why->text);
}
