/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_WRITE_ALL_H
#define PMU_USER_WRITE_ALL_H

#include <errno.h>
#include <unistd.h>

/**
 * write_all() - write(), carried on after signals and short counts.
 * @fd: Where to.
 * @bytes: What.
 * @size: How much.
 *
 * Return: The bytes written; if fewer than @size, errno says why.
 */
static inline size_t write_all(int fd, const void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t wrote = write(fd, (const char *)bytes + done, size - done);

		if (wrote >= 0)
			done += wrote;
		else if (errno != EINTR)
			break;
	}
	return done;
}

#endif /* PMU_USER_WRITE_ALL_H */
