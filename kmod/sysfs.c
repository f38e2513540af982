// SPDX-License-Identifier: GPL-2.0
#include "kmod/sysfs.h"

/* Returns room for the file's text, or NULL. */
static struct ext_term_file *add_file(struct ext_term_folder *folder, const char *prefix,
				      const char *name)
{
	for (unsigned int i = 0; i < EXT_MAX_TERM_FILES; i++) {
		struct ext_term_file *new = &folder->files[i];

		if (folder->attrs[i])
			continue;
		if (snprintf(new->name, sizeof(new->name), "%s%s", prefix, name) >=
		    sizeof(new->name))
			break;
		new->file.attr.attr = (struct attribute){ .name = new->name, .mode = 0444 };
		new->file.attr.show = perf_event_sysfs_show;
		new->file.event_str = new->text;
		folder->attrs[i] = &new->file.attr.attr;
		return new;
	}
	return NULL;
}

static int add_format(struct ext_term_folder *format, const struct term *term)
{
	static const char *const words[TERM_NR_WORDS] = { "config", "config1", "config2" };
	struct ext_term_file *new = add_file(format, "", term->name);

	if (!new)
		return -E2BIG;
	if (term->low == term->high)
		scnprintf(new->text, sizeof(new->text), "%s:%u", words[term->word], term->low);
	else
		scnprintf(new->text, sizeof(new->text), "%s:%u-%u", words[term->word], term->low,
			  term->high);
	return 0;
}

static int add_events(struct ext_term_folder *events, const struct term *term)
{
	for (u32 value = 1; term->event_prefix && value <= term->max; value++) {
		struct ext_term_file *new = add_file(events, term->event_prefix,
						     term->values[value]);

		if (!new)
			return -E2BIG;
		scnprintf(new->text, sizeof(new->text), "%s=%u", term->name, value);
	}
	return 0;
}

int ext_sysfs_describe(const struct term *terms, struct ext_term_folder *format,
		       struct ext_term_folder *events)
{
	format->group = (struct attribute_group){ .name = "format", .attrs = format->attrs };
	events->group = (struct attribute_group){ .name = "events", .attrs = events->attrs };
	for (const struct term *term = terms; term->name; term++) {
		int err = add_format(format, term) ?: add_events(events, term);

		if (err)
			return err;
	}
	return 0;
}
