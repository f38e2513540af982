// SPDX-License-Identifier: GPL-2.0
/* pmu-user status: what the hardware and the module offer, and how the module is doing. */
#include <argp.h>
#include <error.h>

#include "kmod/lib/stop.h"
#include "user/command.h"
#include "user/lib/arch.h"
#include "user/lib/event/kernel_windows.h"
#include "user/lib/event/open.h"
#include "user/lib/util/json_fields.h"
#include "user/lib/event/module_state.h"
#include "user/lib/event/sources.h"

enum { OPTION_JSON = 256 };

struct status {
	struct arch_cpu cpu;
	bool may_open_events;	/* if not, nothing is known of counters and branch stacks */
	long paranoid;
	bool has_paranoid;
	const char *counters, *branches, *memory, *trace;
	struct module_state module;
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key != OPTION_JSON)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const char help[] =
	"Show what this machine's hardware offers, and the module's version, PMUs,\n"
	"calibration and counters. The counters need CAP_PERFMON.\vExamples:\n"
	"  pmu-user status\n"
	"  sudo pmu-user status --json | jq .module.counters.ext_lbr.stops\n\n"
	"Exit status: 0 with or without the module; 2 for bad usage, or if the module\n"
	"is loaded and cannot be reached.";

static const struct argp argp = { .options = options, .parser = parse_option, .doc = help };

static void look_at_machine(struct status *status)
{
	const struct perf_event_attr harmless = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(harmless),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	arch_cpu_read(&status->cpu);
	status->may_open_events = !event_probe(&harmless);
	status->has_paranoid = event_sysctl("perf_event_paranoid", &status->paranoid);
	status->counters = source_core_event();
	status->branches = source_branch_event();
	status->memory = source_perf_memory_event();
	status->trace = source_trace_event();
}

static double mean(u64 sum, u64 count)
{
	return count ? (double)sum / (double)count : 0;
}

/* Reasons that only a newer module knows are counted together. */
static u64 stops_for(const struct module_counters *counters, unsigned int reason)
{
	u64 count = counters->stops[reason];

	for (size_t i = reason + 1; reason == PMU_EXT_NR_STOPS && i < MODULE_MAX_ENTRIES; i++)
		count += counters->stops[i];
	return count;
}

static void print_offer(const char *what, const char *event, bool known)
{
	if (event)
		printf("  %-18s yes (%s)\n", what, event);
	else
		printf("  %-18s %s\n", what, known ? "no" : "unknown");
}

static void print_hardware(const struct status *status)
{
	printf("Hardware: %s\n", TEXT(status->cpu.name));
	print_offer("counters", status->counters, status->may_open_events);
	print_offer("branch stacks", status->branches, status->may_open_events);
	print_offer("data addresses", status->memory, true);
	print_offer("processor trace", status->trace, true);
	printf("  %-18s %s", "perf_event_open", status->may_open_events ? "allowed" : "refused");
	if (status->has_paranoid)
		printf(" (kernel.perf_event_paranoid is %ld)", status->paranoid);
	putchar('\n');
}

static void print_pmus(const struct module_state *module)
{
	printf("\nModule: pmu_ext %s (dropin=%u, max_budget=%u, max_irq_us=%u)\n", module->version,
	       module->dropin, module->max_budget, module->max_irq_us);
	for (size_t i = 0; i < module->nr_pmus; i++) {
		const struct module_pmu *pmu = &module->pmus[i];

		printf("  %-18s type %u%s%s\n", pmu->name, pmu->type,
		       *pmu->alias_of ? ", alias of " : "", pmu->alias_of);
	}
	printf("  %-18s %s\n", "kernel branches", kernel_windows_text(module->kernel_windows));
	printf("\nCalibration:%s\n",
	       module->nr_levels ? "" : " timing cannot tell cache levels apart here");
	for (size_t i = 0; i < module->nr_levels; i++)
		printf("  %-18s up to %u cycles\n", module->levels[i].name,
		       module->levels[i].max_cycles);
}

static void print_counters(const struct module_counters *counters)
{
	printf("  %s:%s\n", counters->pmu, counters->ticks ? "" : " no ticks");
	if (!counters->ticks)
		return;
	printf("    %-16s %llu\n", "ticks", counters->ticks);
	printf("    %-16s %llu\n", "throttled ticks", counters->throttled);
	if (counters->withheld)
		printf("    %-16s %llu, for a BPF program (perf -u, --filter) that cannot run\n",
		       "withheld ticks", counters->withheld);
	if (counters->stackless)
		printf("    %-16s %llu, before their process's first stack\n", "stackless ticks",
		       counters->stackless);
	if (counters->late)
		printf("    %-16s %llu, dropped since they had waited for interrupts to come on\n",
		       "late ticks", counters->late);
	printf("    %-16s %llu\n", "records", counters->records);
	printf("    %-16s %llu\n", "windows", counters->windows);
	if (!counters->windows)
		return;
	printf("    %-16s %.1f entries, %.0f instructions\n", "mean depth",
	       mean(counters->entries, counters->windows),
	       mean(counters->insns, counters->windows));
	printf("    %-16s %.3f s, %.1f us a window\n", "in the engine",
	       (double)counters->engine_ns / 1e9,
	       mean(counters->engine_ns, counters->windows) / 1e3);
	puts("    stops:");
	for (unsigned int reason = 0; reason <= PMU_EXT_NR_STOPS; reason++) {
		u64 count = stops_for(counters, reason);

		if (count)
			printf("      %-14s %llu (%.1f%%)\n", stop_name(reason), count,
			       100 * mean(count, counters->windows));
	}
}

static void print_module(const struct module_state *module)
{
	print_pmus(module);
	if (!module->has_counters) {
		puts("\nCounters: only for root, or with CAP_PERFMON");
		return;
	}
	printf("\nCounters since loading (memory in use: %llu KiB a CPU):\n",
	       module->bytes_per_cpu >> 10);
	for (size_t i = 0; i < module->nr_counters; i++)
		print_counters(&module->counters[i]);
}

static void print_advice(const struct status *status)
{
	puts("\nModule: not loaded\n\nWhat to do next:");
	printf("  pmu-user record -b -- COMMAND   works now, %s\n",
	       status->branches ? "from the hardware" : "without root");
	printf("  pmu-user record -d -- COMMAND   works now, %s\n",
	       source_memory_event() ? "from the hardware where permitted" : "without root");
	puts("  pmu-user wrap -- SCRIPT         does the same for its perf record lines");
	if (status->trace)
		printf("  pmu-user record -e %su -- COMMAND   records a trace\n", status->trace);
	if (!status->branches || !status->memory ||
	    (!status->trace && arch_machine.has_x86_formats))
		puts("  sudo modprobe pmu_ext           gives perf itself what the hardware lacks\n"
		     "                                  (in a build tree: sudo insmod pmu_ext.ko)");
}

static void describe_offer(json_object *object, const char *key, const char *event, bool known)
{
	field_add(object, key, known ? json_object_new_boolean(!!event) : NULL);
}

static void describe_counters(json_object *object, const struct module_counters *counters)
{
	json_object *stops;

	field_number(object, "ticks", counters->ticks);
	field_number(object, "throttled", counters->throttled);
	field_number(object, "withheld", counters->withheld);
	field_number(object, "stackless", counters->stackless);
	field_number(object, "late", counters->late);
	field_number(object, "records", counters->records);
	field_number(object, "windows", counters->windows);
	field_number(object, "instructions", counters->insns);
	field_number(object, "entries", counters->entries);
	field_add(object, "mean_depth", !counters->windows ? NULL :
		  json_object_new_double(mean(counters->entries, counters->windows)));
	field_number(object, "engine_ns", counters->engine_ns);
	stops = field_object(object, "stops");
	for (unsigned int reason = 0; reason <= PMU_EXT_NR_STOPS; reason++) {
		if (reason != PMU_EXT_STOP_NONE || counters->stops[reason])
			field_number(stops, stop_name(reason), stops_for(counters, reason));
	}
}

static void describe_module(json_object *object, const struct module_state *module)
{
	json_object *list, *entry;

	field_text(object, "version", module->version);
	field_number(object, "dropin", module->dropin);
	field_number(object, "max_budget", module->max_budget);
	field_number(object, "max_irq_us", module->max_irq_us);
	field_text(object, "kernel_windows", kernel_windows_name(module->kernel_windows));
	list = field_array(object, "pmus");
	for (size_t i = 0; i < module->nr_pmus; i++) {
		const struct module_pmu *pmu = &module->pmus[i];

		entry = element_object(list);
		field_text(entry, "name", pmu->name);
		field_number(entry, "type", pmu->type);
		field_text(entry, "alias_of", *pmu->alias_of ? pmu->alias_of : NULL);
	}
	list = field_array(object, "calibration");
	for (size_t i = 0; i < module->nr_levels; i++) {
		entry = element_object(list);
		field_text(entry, "level", module->levels[i].name);
		field_number(entry, "max_cycles", module->levels[i].max_cycles);
	}
	field_add(object, "bytes_per_cpu",
		  module->has_counters ? json_object_new_uint64(module->bytes_per_cpu) : NULL);
	list = module->has_counters ? json_object_new_object() : NULL;
	field_add(object, "counters", list);
	for (size_t i = 0; i < module->nr_counters; i++) {
		entry = field_object(list, module->counters[i].pmu);
		describe_counters(entry, &module->counters[i]);
	}
}

static void print_json(const struct status *status)
{
	json_object *object = json_object_new_object();
	json_object *hardware = field_object(object, "hardware");

	field_text(hardware, "cpu", status->cpu.name);
	describe_offer(hardware, "counters", status->counters, status->may_open_events);
	describe_offer(hardware, "branch_stacks", status->branches, status->may_open_events);
	describe_offer(hardware, "data_addresses", status->memory, true);
	describe_offer(hardware, "processor_trace", status->trace, true);
	field_bool(object, "may_open_events", status->may_open_events);
	field_add(object, "perf_event_paranoid",
		  status->has_paranoid ? json_object_new_int64(status->paranoid) : NULL);
	if (status->module.loaded)
		describe_module(field_object(object, "module"), &status->module);
	else
		field_add(object, "module", NULL);
	text_json_line(object);
}

static int run_status(int argc, char **argv)
{
	static struct status status;
	struct failure why;
	bool json = false;

	argp_parse(&argp, argc, argv, 0, NULL, &json);
	look_at_machine(&status);
	if (!json)
		print_hardware(&status);
	if (module_state_read(&status.module, &why)) {
		error(0, 0, "%s", why.text);
		return EXIT_BAD_INPUT;
	}
	if (json)
		print_json(&status);
	else if (status.module.loaded)
		print_module(&status.module);
	else
		print_advice(&status);
	return EXIT_FINE;
}

static const struct command status_command = {
	.name = "status",
	.summary = "Show what the hardware and the module offer",
	.run = run_status,
};

REGISTER_COMMAND(status_command);
