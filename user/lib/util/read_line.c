// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "user/lib/util/read_line.h"

bool read_line(char *buf, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	FILE *file;
	bool found;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	file = fopen(path, "re");
	found = file && fgets(buf, (int)size, file);
	if (file)
		fclose(file);
	buf[found ? strcspn(buf, "\n") : 0] = '\0';
	return found;
}

char *read_field(const char *path, const char *key, char *buf, size_t size)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t room;

	*buf = '\0';
	if (!file)
		return buf;
	while (getline(&line, &room, file) > 0) {
		const char *rest;

		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		rest = line + strlen(key);
		rest += strspn(rest, " \t");
		if (*rest++ != ':')
			continue;
		rest += strspn(rest, " \t");
		snprintf(buf, size, "%.*s", (int)strcspn(rest, "\n"), rest);
		break;
	}
	free(line);
	fclose(file);
	return buf;
}
