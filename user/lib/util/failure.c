// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "user/lib/util/failure.h"
#include "user/lib/util/text.h"

void failure_set(struct failure *why, const char *format, ...)
{
	char raw[sizeof(why->text)];
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	text_escape(raw, why->text, sizeof(why->text));
	errno = saved;
}
