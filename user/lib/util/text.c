// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>
#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "user/lib/util/must.h"
#include "user/lib/util/text.h"

#define ESCAPE_LENGTH	4

/* These count as printable, but change how the rest of a line is shown. */
static bool steers_direction(wchar_t c)
{
	return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

/* The length of the printable character that starts a non-empty string, or 0. */
static size_t printable_length(const char *name)
{
	static locale_t utf8;
	mbstate_t state = {};
	locale_t previous;
	size_t length;
	wchar_t c;

	if ((unsigned char)*name < 0x80)
		return *name >= ' ' && *name <= '~';
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	if (!utf8)
		return 0;
	previous = uselocale(utf8);
	length = mbrtowc(&c, name, strnlen(name, 4), &state);
	if (length > 4 || !iswprint(c) || steers_direction(c))
		length = 0;
	uselocale(previous);
	return length;
}

char *text_escape(const char *name, char *buf, size_t size)
{
	size_t used = 0;

	while (*name) {
		size_t length = printable_length(name);

		if (used + (length ?: ESCAPE_LENGTH) >= size)
			break;
		if (length)
			memcpy(buf + used, name, length);
		else
			snprintf(buf + used, size - used, "\\x%02x", (unsigned char)*name);
		used += length ?: ESCAPE_LENGTH;
		name += length ?: 1;
	}
	buf[used] = '\0';
	return buf;
}

char *text_hex(char *buf, const unsigned char *bytes, size_t size)
{
	*buf = '\0';
	for (size_t i = 0; i < size; i++)
		buf += sprintf(buf, "%02x", bytes[i]);
	return buf;
}

static char *escaped_copy(const char *name)
{
	size_t size = strlen(name) * ESCAPE_LENGTH + 1;

	return text_escape(name, must(malloc(size)), size);
}

struct json_object *text_json(const char *name)
{
	struct json_object *string;
	char *text;

	if (!name)
		return NULL;
	text = escaped_copy(name);
	string = json_object_new_string(text);
	free(text);
	return string;
}

struct json_object *text_json_hex(unsigned long long value)
{
	char text[sizeof("0x") + 16];

	snprintf(text, sizeof(text), "0x%llx", value);
	return json_object_new_string(text);
}

void text_json_line(struct json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(value);
}
