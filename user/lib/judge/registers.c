// SPDX-License-Identifier: GPL-2.0
/* Checks that a sample's registers and call chain describe the same moment as its ip. */
#include "user/lib/judge/case.h"

/* Precise hardware events take the ip from one moment and the rest from a later one. */
static bool may_skid(const struct judge *judge)
{
	return !judge->from_engine && (judge->event->attr->precise_ip || judge->event->ibs ||
				       (judge->record->misc & PERF_RECORD_MISC_EXACT_IP));
}

static const char *layout_fault(const struct judge *judge, const struct perf_regs *regs)
{
	const struct machine *machine = judge->machine;
	u64 allowed = machine->general_regs | (judge->from_engine ? 0 : machine->other_regs);

	if (!regs->mask || (regs->mask & ~allowed))
		return "the mask is not one that this event can sample";
	if (regs->abi > PERF_SAMPLE_REGS_ABI_64)
		return "the ABI is neither 32-bit nor 64-bit";
	return machine->regs_fault(regs);
}

/* @of_user: these are the user-mode registers, even if the sample is in the kernel. */
static const char *moment_fault(const struct judge *judge, const struct perf_regs *regs,
				bool of_user)
{
	bool in_user = judge_cpumode(judge) == PERF_RECORD_MISC_USER;
	const char *fault;
	u64 value;

	if (!in_user && judge_cpumode(judge) != PERF_RECORD_MISC_KERNEL)
		return NULL;
	fault = judge->machine->level_fault(regs, in_user || of_user);
	if (fault)
		return fault;
	if ((in_user || !of_user) && (judge->sample->fields & PERF_SAMPLE_IP) &&
	    perf_regs_get(regs, judge->machine->ip_reg, &value) && value != judge->sample->ip)
		return "the ip register is not the sample's ip";
	return NULL;
}

static void check_registers(struct judge *judge, const struct perf_regs *regs, bool of_user)
{
	const char *layout, *moment;
	struct judge_fault *fault;

	if (!judge->machine) {
		judge_unchecked(judge, CHECK_REGISTERS, REASON_FOREIGN);
		return;
	}
	if (regs->abi == PERF_SAMPLE_REGS_ABI_NONE) {
		judge_unchecked(judge, CHECK_REGISTERS, REASON_NOT_REPORTED);
		return;
	}
	layout = layout_fault(judge, regs);
	moment = moment_fault(judge, regs, of_user);
	if (layout || (moment && !may_skid(judge))) {
		fault = judge_wrong(judge, CHECK_REGISTERS, "%s registers, mask %#llx: %s",
				    of_user ? "user" : "interrupt", regs->mask, layout ?: moment);
		judge_show(judge, fault, "ip", judge->sample->ip);
	} else if (moment) {
		judge_unchecked(judge, CHECK_REGISTERS, REASON_SKID);
	} else {
		judge_right(judge, CHECK_REGISTERS);
	}
}

static void check_call_chain(struct judge *judge)
{
	const struct perf_sample *sample = judge->sample;
	bool in_user = judge_cpumode(judge) == PERF_RECORD_MISC_USER;
	u64 context = in_user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;
	struct judge_fault *fault;

	if (in_user && sample->cookie) {
		judge_unchecked(judge, CHECK_CALL_CHAIN, REASON_DEFERRED);
	} else if (sample->nr_callchain < 2 || sample->callchain[0] != context) {
		judge_unchecked(judge, CHECK_CALL_CHAIN, REASON_NOT_REPORTED);
	} else if (sample->callchain[1] == sample->ip) {
		judge_right(judge, CHECK_CALL_CHAIN);
	} else if (!in_user && !judge_is_kernel_window(judge)) {
		judge_unchecked(judge, CHECK_CALL_CHAIN, (enum judge_reason)IMAGE_KERNEL);
	} else if (may_skid(judge)) {
		judge_unchecked(judge, CHECK_CALL_CHAIN, REASON_SKID);
	} else {
		fault = judge_wrong(judge, CHECK_CALL_CHAIN, "the call chain starts off the ip");
		judge_show(judge, fault, "ip", sample->ip);
		judge_show(judge, fault, "chain", sample->callchain[1]);
	}
}

void judge_registers(struct judge *judge)
{
	const struct perf_sample *sample = judge->sample;

	if (sample->fields & PERF_SAMPLE_REGS_INTR)
		check_registers(judge, &sample->intr_regs, false);
	if (sample->fields & PERF_SAMPLE_REGS_USER)
		check_registers(judge, &sample->user_regs, true);
	if ((sample->fields & PERF_SAMPLE_CALLCHAIN) && (sample->fields & PERF_SAMPLE_IP))
		check_call_chain(judge);
}
