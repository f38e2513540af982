// SPDX-License-Identifier: GPL-2.0
#include "user/lib/inprocess/environment.h"

/* Each is a list with colons, to which one item is added. */
enum variable { RING, LIBRARY, PRELOAD, SANITIZER, NR_VARIABLES };

static const char *const names[NR_VARIABLES] = {
	[RING]		= "PMU_EXT_RING",
	[LIBRARY]	= "PMU_EXT_LIBRARY",
	[PRELOAD]	= "LD_PRELOAD",
	[SANITIZER]	= "ASAN_OPTIONS",
};

/* A name, an item, and the characters that join and end them. */
#define MAX_ADDITION	(INPROCESS_PATH_SIZE + 32)

static const char *item_of(enum variable variable, const struct inprocess_paths *paths)
{
	/* A shared ASan refuses to run behind another library, lest that one replace malloc(). */
	if (variable == SANITIZER)
		return "verify_asan_link_order=0";
	return variable == RING ? paths->ring : paths->library;
}

static char *value_in(char *entry, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(entry, name, length) && entry[length] == '=' ? entry + length + 1 : NULL;
}

static enum variable variable_of(char *entry)
{
	enum variable variable = 0;

	while (variable < NR_VARIABLES && !value_in(entry, names[variable]))
		variable++;
	return variable;
}

char *environment_get(char *const *env, const char *name)
{
	char *value = NULL;

	while (env && *env && !value)
		value = value_in(*env++, name);
	return value;
}

static bool read_path(char *const *env, enum variable variable, char *path)
{
	const char *value = environment_get(env, names[variable]);

	if (!value || strlen(value) >= INPROCESS_PATH_SIZE)
		return false;
	stpcpy(path, value);
	return true;
}

bool environment_read(char *const *env, struct inprocess_paths *paths)
{
	return read_path(env, RING, paths->ring) && read_path(env, LIBRARY, paths->library);
}

static size_t count_entries(char *const *env)
{
	size_t count = 0;

	while (env && env[count])
		count++;
	return count;
}

size_t environment_room(char *const *env)
{
	size_t count = count_entries(env), bytes = (size_t)NR_VARIABLES * MAX_ADDITION;

	for (size_t i = 0; i < count; i++)
		if (variable_of(env[i]) != NR_VARIABLES)
			bytes += strlen(env[i]) + MAX_ADDITION;
	return count + NR_VARIABLES + 1 + howmany(bytes, sizeof(char *));
}

/* Returns the end of the entry. @old is the program's own, or NULL. */
static char *write_entry(char *text, enum variable variable, const struct inprocess_paths *paths,
			 char *old)
{
	text = stpcpy(stpcpy(stpcpy(text, names[variable]), "="), item_of(variable, paths));
	if (old)
		text = stpcpy(stpcpy(text, ":"), value_in(old, names[variable]));
	return text + 1;
}

void environment_add(char **room, char *const *env, const struct inprocess_paths *paths)
{
	size_t count = count_entries(env);
	char *text = (char *)(room + count + NR_VARIABLES + 1);
	bool present[NR_VARIABLES + 1] = {};

	for (size_t i = 0; i < count; i++) {
		enum variable variable = variable_of(env[i]);

		present[variable] = true;
		room[i] = variable == NR_VARIABLES ? env[i] : text;
		if (variable != NR_VARIABLES)
			text = write_entry(text, variable, paths, env[i]);
	}
	for (enum variable variable = 0; variable < NR_VARIABLES; variable++) {
		if (present[variable])
			continue;
		room[count++] = text;
		text = write_entry(text, variable, paths, NULL);
	}
	room[count] = NULL;
}

/* Returns whether @item was all of @list. A static program may have added to either end. */
static bool remove_item(char *list, const char *item)
{
	size_t length = strlen(item);

	for (char *at = list; *at; at++) {
		char *rest = at + length;

		if (strncmp(at, item, length) != 0 || (*rest && *rest != ':' && *rest != ' '))
			continue;
		if (at == list && !*rest)
			return true;
		if (*rest)
			rest++;
		else
			at--;
		length = strlen(rest);
		memmove(at, rest, length);
		memset(at + length, 0, rest - at);
		break;
	}
	return false;
}

void environment_remove(char **env, const struct inprocess_paths *paths)
{
	char **kept = env;

	for (; *env; env++) {
		enum variable variable = variable_of(*env);

		if (variable == NR_VARIABLES ||
		    !remove_item(value_in(*env, names[variable]), item_of(variable, paths)))
			*kept++ = *env;
	}
	while (kept < env)
		*kept++ = NULL;
}
