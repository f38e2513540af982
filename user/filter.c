// SPDX-License-Identifier: GPL-2.0
/* pmu-user filter: explains how an LBR generation serves a branch filter. */
#include <argp.h>
#include <error.h>
#include <strings.h>

#include "kmod/lib/branch/stack.h"
#include "user/command.h"
#include "user/lib/event/open.h"
#include "user/lib/util/json_fields.h"

enum { OPTION_JSON = 256 };

struct question {
	const char *text;
	unsigned int model;
	bool json;
	u64 request;
};

static const char *const select_names[LBR_NR_SELECT_BITS] = {
	[LBR_SELECT_KERNEL]	= "kernel",
	[LBR_SELECT_USER]	= "user",
	[LBR_SELECT_JCC]	= "jcc",
	[LBR_SELECT_REL_CALL]	= "rel_call",
	[LBR_SELECT_IND_CALL]	= "ind_call",
	[LBR_SELECT_RETURN]	= "return",
	[LBR_SELECT_IND_JMP]	= "ind_jmp",
	[LBR_SELECT_REL_JMP]	= "rel_jmp",
	[LBR_SELECT_FAR]	= "far",
	[LBR_SELECT_CALL_STACK]	= "call_stack",
};

static const char *const class_names[LBR_NR_CLASSES] = {
	[LBR_CLASS_USER]	= "user",
	[LBR_CLASS_KERNEL]	= "kernel",
	[LBR_CLASS_CALL]	= "call",
	[LBR_CLASS_RET]		= "ret",
	[LBR_CLASS_SYSCALL]	= "syscall",
	[LBR_CLASS_SYSRET]	= "sysret",
	[LBR_CLASS_INT]		= "int",
	[LBR_CLASS_IRET]	= "iret",
	[LBR_CLASS_JCC]		= "jcc",
	[LBR_CLASS_JMP]		= "jmp",
	[LBR_CLASS_IRQ]		= "irq",
	[LBR_CLASS_IND_CALL]	= "ind_call",
	[LBR_CLASS_ABORT]	= "abort",
	[LBR_CLASS_IN_TX]	= "in_tx",
	[LBR_CLASS_NO_TX]	= "no_tx",
	[LBR_CLASS_ZERO_CALL]	= "zero_call",
	[LBR_CLASS_CALL_STACK]	= "call_stack",
	[LBR_CLASS_IND_JMP]	= "ind_jmp",
};

static const char *const format_names[LBR_NR_FORMATS] = {
	[LBR_FORMAT_BARE]	= "EIP",
	[LBR_FORMAT_FLAGS]	= "EIP_FLAGS",
	[LBR_FORMAT_FLAGS_TX]	= "EIP_FLAGS2",
	[LBR_FORMAT_INFO]	= "INFO",
	[LBR_FORMAT_ARCH]	= "ARCH",
	[LBR_FORMAT_AMD]	= "LBREXT_V2",
};

static const struct argp_option options[] = {
	{ "model", 'm', "NAME", 0,
	  "exact (the default), nehalem, sandybridge, haswell, skylake, arch or amd", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object", 0 },
	{}
};

static const char *model_name(unsigned int model)
{
	return event_term_value_name("model", model);
}

static unsigned int model_named(const char *name, struct argp_state *state)
{
	struct failure why;

	for (unsigned int model = 0; model < PMU_EXT_LBR_NR_MODELS; model++) {
		if (strcasecmp(name, model_name(model)) != 0)
			continue;
		if (event_check_model(model, &why))
			argp_error(state, "%s", why.text);
		return model;
	}
	failure_set(&why, "no model is called '%s'; there are %s", name, options[0].doc);
	argp_error(state, "%s", why.text);
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct question *question = state->input;
	struct failure why;

	switch (key) {
	case 'm':
		question->model = model_named(arg, state);
		return 0;
	case OPTION_JSON:
		question->json = true;
		return 0;
	case ARGP_KEY_ARG:
		if (question->text)
			argp_error(state, "give one filter, with commas between its names");
		if (branch_filter_parse(arg, &question->request, &why))
			argp_error(state, "%s", why.text);
		question->text = arg;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "give a filter, such as cond,u");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "FILTER",
	.doc = "Explain a branch filter, written as for perf record -j: the select value, the\n"
	       "classes that software keeps, and what only software can remove. Without u, k\n"
	       "or hv, both user and kernel are meant.\n"
	       "\vExamples:\n"
	       "  pmu-user filter cond,u\n"
	       "  pmu-user filter --model nehalem any_call,u\n"
	       "  pmu-user filter --model arch --json any_ret,u | jq -r .select\n\n"
	       "Exit status: 0 fine, 2 bad usage or a filter that Linux refuses for that model.",
};

static void add_classes(json_object *answer, const char *key, u32 classes)
{
	json_object *list = field_array(answer, key);

	for (unsigned int class = 0; class < LBR_NR_CLASSES; class++) {
		if (classes & BIT(class))
			json_object_array_add(list, text_json(class_names[class]));
	}
}

static void add_request(json_object *answer, u64 request)
{
	json_object *list = field_array(answer, "request");

	for (unsigned int bit = 0; bit < LBR_NR_REQUEST_BITS; bit++) {
		if (request & BIT_ULL(bit))
			json_object_array_add(list, text_json(branch_filter_name(bit)));
	}
	field_hex(answer, "branch_sample_type", request);
}

static void add_select(json_object *answer, const struct lbr_filter *filter)
{
	const struct lbr_model *model = filter->model;
	json_object *bits;

	field_text(answer, "register", model->select->name);
	field_hex(answer, "select", filter->select);
	field_text(answer, "set_bit", model->select->suppressing ? "suppresses" : "records");

	bits = field_array(answer, "bits");
	for (unsigned int position = 0; position < 32; position++) {
		for (unsigned int bit = 0; bit < LBR_NR_SELECT_BITS; bit++) {
			json_object *row;

			if (model->select->position[bit] != position ||
			    (bit == LBR_SELECT_CALL_STACK &&
			     (model->refused & PERF_SAMPLE_BRANCH_CALL_STACK)))
				continue;
			row = element_object(bits);
			field_number(row, "bit", position);
			field_text(row, "name", select_names[bit]);
			field_bool(row, "set", filter->select & BIT(position));
			field_bool(row, "selected", lbr_filter_selects(filter, bit));
		}
	}
}

/* No select register knows of transactions, so naming one state leaves the other to software. */
static u32 software_only(const struct lbr_filter *filter)
{
	const u32 states = BIT(LBR_CLASS_IN_TX) | BIT(LBR_CLASS_NO_TX);
	u32 passed = lbr_filter_captured(filter);

	if (passed && (filter->classes & states))
		passed |= states;
	return passed & ~filter->classes;
}

static void add_service(json_object *answer, const struct question *question)
{
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = question->request,
	};
	struct lbr_request request;
	bool valid;

	PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_MODEL, question->model);
	valid = !lbr_request_init(&request, &attr);
	field_bool(answer, "ext_lbr", valid && !lbr_is_for_kernel(&attr));
	field_bool(answer, "with_kernel_windows", valid);
}

static json_object *explain(const struct question *question, const struct lbr_filter *filter)
{
	json_object *answer = json_object_new_object();

	field_text(answer, "model", model_name(question->model));
	field_number(answer, "depth", filter->model->depth);
	field_text(answer, "format", format_names[filter->model->format]);
	add_request(answer, question->request);
	add_select(answer, filter);
	add_classes(answer, "classes", filter->classes);
	add_classes(answer, "software_only", software_only(filter));
	add_service(answer, question);
	return answer;
}

static const char *text_of(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

static bool truth_of(json_object *object, const char *key)
{
	return json_object_get_boolean(json_object_object_get(object, key));
}

static void print_names(const char *label, json_object *answer, const char *key)
{
	json_object *list = json_object_object_get(answer, key);
	size_t count = json_object_array_length(list);

	printf("%-22s", label);
	for (size_t i = 0; i < count; i++)
		printf(" %s", json_object_get_string(json_object_array_get_idx(list, i)));
	puts(count ? "" : " nothing");
}

static void print_answer(json_object *answer)
{
	json_object *bits = json_object_object_get(answer, "bits");

	printf("%-22s %s, %s entries, record format %s\n", "Model", text_of(answer, "model"),
	       text_of(answer, "depth"), text_of(answer, "format"));
	print_names("Request", answer, "request");
	printf("%-22s %s in %s, where a set bit %s\n", "Select value", text_of(answer, "select"),
	       text_of(answer, "register"), text_of(answer, "set_bit"));
	for (size_t i = 0; i < json_object_array_length(bits); i++) {
		json_object *row = json_object_array_get_idx(bits, i);

		printf("  bit %2s %-10s = %d %s\n", text_of(row, "bit"), text_of(row, "name"),
		       truth_of(row, "set"), truth_of(row, "selected") ? "on" : "off");
	}
	print_names("Software keeps", answer, "classes");
	print_names("Only software removes", answer, "software_only");
	if (!truth_of(answer, "with_kernel_windows"))
		puts("ext_lbr refuses this: it sees no transaction and no past call.");
	else if (!truth_of(answer, "ext_lbr"))
		puts("ext_lbr serves this only with the module's parameter kernel_windows.");
}

static void report_refusal(const struct question *question, int err)
{
	const struct lbr_model *model = &lbr_models[question->model];
	u64 refused = question->request & (model->refused | (~0ULL << LBR_NR_REQUEST_BITS));

	if (err == -EOPNOTSUPP)
		error(0, 0, "the %s model cannot serve '%s' (EOPNOTSUPP)",
		      model_name(question->model), branch_filter_name(__builtin_ctzll(refused)));
	else
		error(0, 0, "'stack' goes with no other kind of branch (EINVAL)");
}

static int run_filter(int argc, char **argv)
{
	struct question question = {};
	struct lbr_filter filter;
	json_object *answer;
	int err;

	argp_parse(&argp, argc, argv, 0, NULL, &question);
	if (!(question.request & PERF_SAMPLE_BRANCH_PLM_ALL))
		question.request |= PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL;

	err = lbr_filter_init(&filter, &lbr_models[question.model], question.request);
	if (err) {
		report_refusal(&question, err);
		return EXIT_BAD_INPUT;
	}

	answer = explain(&question, &filter);
	if (question.json)
		puts(json_object_to_json_string_ext(answer, JSON_C_TO_STRING_PLAIN));
	else
		print_answer(answer);
	json_object_put(answer);
	return EXIT_FINE;
}

static const struct command filter_command = {
	.name = "filter",
	.summary = "Explain a branch filter for an LBR generation",
	.run = run_filter,
};

REGISTER_COMMAND(filter_command);
