// SPDX-License-Identifier: GPL-2.0
#include "user/trace_print.h"

#include <stdio.h>

#include "user/lib/util/json_fields.h"
#include "user/lib/util/must.h"
#include "user/lib/util/now.h"

#define PLACE_SLOTS	16384

static const char *const problem_names[TRACE_NR_PROBLEM_KINDS] = {
	[TRACE_NO_CODE]		= "no_code",
	[TRACE_CORRUPT]		= "corrupt",
	[TRACE_OVERFLOW]	= "overflow",
	[TRACE_TRUNCATED]	= "truncated",
};

/* A trace passes the same few places again and again, so their text is kept. */
static const char *place_text(const struct trace_place *place)
{
	static struct {
		struct trace_place place;
		char *text;
	} slots[PLACE_SLOTS], *slot;
	const char *file;
	struct image_symbol symbol;
	int length;

	slot = &slots[(place->addr ^ place->addr >> 14) % PLACE_SLOTS];
	if (slot->text && !memcmp(&slot->place, place, sizeof(*place)))
		return slot->text;
	free(slot->text);
	slot->place = *place;
	file = place->image ? image_name(place->image) : "[unknown]";
	if (place->image && image_symbol(place->image, place->offset, &symbol))
		length = asprintf(&slot->text, "%16llx %s+0x%llx (%s)", place->addr,
				  TEXT(symbol.name), symbol.offset, TEXT(file));
	else
		length = asprintf(&slot->text, "%16llx [unknown] (%s)", place->addr, TEXT(file));
	return must(length < 0 ? NULL : slot->text);
}

static bool same_context(const struct trace_context *a, const struct trace_context *b)
{
	return a->time == b->time && a->tid == b->tid && a->cpu == b->cpu &&
	       !strcmp(a->comm, b->comm);
}

/* As in perf script, a column that is not known is left out. */
static const char *context_text(const struct trace_context *context)
{
	static char text[4 * TRACE_COMM_SIZE + 64];
	static struct trace_context shown;
	char comm[4 * TRACE_COMM_SIZE];
	int length;

	if (*text && same_context(context, &shown))
		return text;
	shown = *context;
	text_escape(*context->comm ? context->comm : "[unknown]", comm, sizeof(comm));
	length = snprintf(text, sizeof(text), "%16s %6d ", comm, context->tid);
	if (context->cpu != -1)
		length += snprintf(text + length, sizeof(text) - length, "[%03d] ", context->cpu);
	if (context->time)
		snprintf(text + length, sizeof(text) - length, "%5llu.%09llu: ",
			 context->time / NS_PER_SECOND, context->time % NS_PER_SECOND);
	return text;
}

static void print_branch(const struct trace_branch *branch)
{
	static const char padding[] = "                ";
	char flags[TRACE_FLAGS_SIZE];
	size_t length = strlen(trace_flags_name(branch->flags, flags));

	fputs_unlocked(context_text(&branch->context), stdout);
	fputs_unlocked(flags, stdout);
	fputs_unlocked(padding + MIN(length, sizeof(padding) - 2), stdout);
	fputs_unlocked(place_text(&branch->from), stdout);
	fputs_unlocked(" => ", stdout);
	fputs_unlocked(place_text(&branch->to), stdout);
	if (branch->cycles) {
		u64 percent = branch->insns * 100 / branch->cycles;

		printf("  IPC: %llu.%02llu (%llu/%llu)", percent / 100, percent % 100,
		       branch->insns, branch->cycles);
	}
	putchar_unlocked('\n');
}

static void print_packet(const struct trace_packet *packet)
{
	const struct trace_position *position = &packet->position;

	printf("%s %d  %08llx:  ", position->cpu == -1 ? "tid" : "cpu",
	       position->cpu == -1 ? position->tid : position->cpu, position->offset);
	if (packet->source)
		printf("ID 0x%02x  ", packet->source);
	printf("%s%s%s\n", packet->name, *packet->detail ? " " : "", packet->detail);
}

static void print_problem(const struct trace_problem *problem)
{
	const struct trace_position *position = &problem->position;
	const struct trace_place *place = &problem->place;
	char what[1100];

	if (problem->kind != TRACE_NO_CODE)
		snprintf(what, sizeof(what), "%s", problem_names[problem->kind]);
	else
		snprintf(what, sizeof(what), "no code for 0x%llx%s%s", place->addr,
			 place->image ? " in " : "",
			 place->image ? TEXT(image_name(place->image)) : "");
	error(0, 0, "%s %d, offset 0x%llx (0x%llx in the file): %s: %s",
	      position->cpu == -1 ? "tid" : "cpu",
	      position->cpu == -1 ? position->tid : position->cpu, position->offset,
	      position->file_offset, what, problem->cause);
}

static void print_count(int indent, const char *name, u64 count)
{
	printf("%*s%-*s %12llu\n", indent, "", 22 - indent, name, count);
}

static void print_tally(const char *title, const struct tally *tally)
{
	print_count(0, title, tally->total);
	for (size_t i = 0; i < tally->nr_names; i++)
		print_count(2, tally->entries[i].name, tally->entries[i].count);
}

static void print_summary(const struct trace_summary *summary)
{
	u64 problems = 0;

	printf("%-22s %12s\n", "format", summary->totals->format);
	print_count(0, "streams", summary->totals->streams);
	print_count(0, "bytes", summary->totals->bytes);
	print_tally("packets", &summary->packets);
	if (summary->cycles)
		print_count(0, "cycles", summary->cycles);
	if (summary->decoded) {
		print_count(0, "instructions", summary->totals->insns);
		print_tally("branches", &summary->branches);
		print_count(0, "trace starts", summary->starts);
		print_count(0, "trace ends", summary->ends);
	}
	for (int kind = 0; kind < TRACE_NR_PROBLEM_KINDS; kind++)
		problems += summary->problems[kind];
	print_count(0, "problems", problems);
	for (int kind = 0; kind < TRACE_NR_PROBLEM_KINDS; kind++) {
		if (summary->problems[kind])
			print_count(2, problem_names[kind], summary->problems[kind]);
	}
}

const struct trace_printer trace_text_printer = {
	.branch = print_branch,
	.packet = print_packet,
	.problem = print_problem,
	.summary = print_summary,
};

static struct json_object *json_id(s32 id)
{
	return id == -1 ? NULL : json_object_new_int(id);
}

static struct json_object *json_if(bool known, u64 value)
{
	return known ? json_object_new_uint64(value) : NULL;
}

static struct json_object *json_line(const char *type)
{
	struct json_object *object = must(json_object_new_object());

	field_text(object, "type", type);
	return object;
}

static struct json_object *json_place(const struct trace_place *place)
{
	struct json_object *object = must(json_object_new_object());
	struct image_symbol symbol = {};

	if (place->image && !image_symbol(place->image, place->offset, &symbol))
		symbol.name = NULL;
	field_hex(object, "address", place->addr);
	field_text(object, "symbol", symbol.name);
	field_add(object, "symbol_offset", json_if(symbol.name, symbol.offset));
	field_text(object, "file", place->image ? image_name(place->image) : NULL);
	return object;
}

static void add_position(struct json_object *object, const struct trace_position *position)
{
	field_add(object, "cpu", json_id(position->cpu));
	field_add(object, "tid", json_id(position->tid));
	field_number(object, "offset", position->offset);
	field_number(object, "file_offset", position->file_offset);
}

static void json_branch(const struct trace_branch *branch)
{
	const struct trace_context *context = &branch->context;
	struct json_object *object = json_line("branch");
	char flags[TRACE_FLAGS_SIZE];

	field_add(object, "time", json_if(context->time, context->time));
	field_add(object, "cpu", json_id(context->cpu));
	field_add(object, "pid", json_id(context->pid));
	field_add(object, "tid", json_id(context->tid));
	field_text(object, "comm", *context->comm ? context->comm : NULL);
	field_text(object, "flags", trace_flags_name(branch->flags, flags));
	field_number(object, "flag_bits", branch->flags);
	field_add(object, "from", json_place(&branch->from));
	field_add(object, "to", json_place(&branch->to));
	field_add(object, "instructions", json_if(branch->cycles, branch->insns));
	field_add(object, "cycles", json_if(branch->cycles, branch->cycles));
	text_json_line(object);
}

static void json_packet(const struct trace_packet *packet)
{
	struct json_object *object = json_line("packet");

	add_position(object, &packet->position);
	field_add(object, "trace_id", json_if(packet->source, packet->source));
	field_text(object, "name", packet->name);
	field_text(object, "detail", packet->detail);
	text_json_line(object);
}

static void json_problem(const struct trace_problem *problem)
{
	struct json_object *object = json_line("problem");

	add_position(object, &problem->position);
	field_text(object, "kind", problem_names[problem->kind]);
	field_text(object, "cause", problem->cause);
	field_add(object, "code",
		  problem->kind == TRACE_NO_CODE ? json_place(&problem->place) : NULL);
	text_json_line(object);
}

static struct json_object *json_tally(const struct tally *tally)
{
	struct json_object *object = must(json_object_new_object());

	for (size_t i = 0; i < tally->nr_names; i++)
		json_object_object_add(object, tally->entries[i].name,
				       json_object_new_uint64(tally->entries[i].count));
	return object;
}

static void json_summary(const struct trace_summary *summary)
{
	struct json_object *object = json_line("summary");
	struct json_object *problems = must(json_object_new_object());
	bool decoded = summary->decoded;

	for (int kind = 0; kind < TRACE_NR_PROBLEM_KINDS; kind++)
		field_number(problems, problem_names[kind], summary->problems[kind]);
	field_text(object, "format", summary->totals->format);
	field_number(object, "streams", summary->totals->streams);
	field_number(object, "bytes", summary->totals->bytes);
	field_number(object, "packets", summary->packets.total);
	field_add(object, "packet_names", json_tally(&summary->packets));
	field_add(object, "cycles", json_if(summary->cycles, summary->cycles));
	field_add(object, "instructions", json_if(decoded, summary->totals->insns));
	field_add(object, "branches", json_if(decoded, summary->branches.total));
	field_add(object, "branch_kinds", decoded ? json_tally(&summary->branches) : NULL);
	field_add(object, "starts", json_if(decoded, summary->starts));
	field_add(object, "ends", json_if(decoded, summary->ends));
	field_add(object, "problems", problems);
	text_json_line(object);
}

const struct trace_printer trace_json_printer = {
	.branch = json_branch,
	.packet = json_packet,
	.problem = json_problem,
	.summary = json_summary,
};
