// SPDX-License-Identifier: GPL-2.0
#include "user/lib/writer/spool.h"

#include <pthread.h>
#include <signal.h>

#include "kmod/lib/portable.h"
#include "user/lib/util/must.h"
#include "user/lib/util/write_all.h"

struct chunk {
	struct chunk *next;
	size_t size;
	char bytes[];
};

struct spool {
	int fd;
	bool started;
	pthread_t thread;
	/* Guards all that follows. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct chunk *first, **last;
	size_t backlog;
	bool finishing;
	int error;
};

struct spool *spool_new(int fd)
{
	struct spool *spool = must(calloc(1, sizeof(*spool)));

	spool->fd = fd;
	spool->last = &spool->first;
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	return spool;
}

/* Takes the last chunk off the books, and waits for the next. NULL: there will be none. */
static struct chunk *next_chunk(struct spool *spool, size_t done, int error)
{
	struct chunk *chunk;

	pthread_mutex_lock(&spool->lock);
	WRITE_ONCE(spool->backlog, spool->backlog - done);
	spool->error = error;
	while (!spool->first && !spool->finishing)
		pthread_cond_wait(&spool->changed, &spool->lock);
	chunk = spool->first;
	if (chunk)
		spool->first = chunk->next;
	if (!spool->first)
		spool->last = &spool->first;
	pthread_mutex_unlock(&spool->lock);
	return chunk;
}

static void *pass_on(void *context)
{
	struct spool *spool = context;
	struct chunk *chunk;
	size_t done = 0;
	int error = 0;

	while ((chunk = next_chunk(spool, done, error))) {
		done = chunk->size;
		if (!error && write_all(spool->fd, chunk->bytes, done) < done)
			error = errno;
		free(chunk);
	}
	return NULL;
}

/* Signals are for the recorder's own thread. */
static int start(struct spool *spool)
{
	sigset_t all, old;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(&spool->thread, NULL, pass_on, spool);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	spool->started = !error;
	return error;
}

bool spool_write(struct spool *spool, const void *bytes, size_t size)
{
	int error = spool->started ? 0 : start(spool);
	struct chunk *chunk;

	if (!error && size) {
		chunk = must(malloc(sizeof(*chunk) + size));
		*chunk = (struct chunk){ .size = size };
		memcpy(chunk->bytes, bytes, size);

		pthread_mutex_lock(&spool->lock);
		*spool->last = chunk;
		spool->last = &chunk->next;
		WRITE_ONCE(spool->backlog, spool->backlog + size);
		error = spool->error;
		pthread_cond_signal(&spool->changed);
		pthread_mutex_unlock(&spool->lock);
	}
	errno = error;
	return !error;
}

size_t spool_backlog(const struct spool *spool)
{
	return READ_ONCE(spool->backlog);
}

bool spool_finish(struct spool *spool)
{
	int error;

	pthread_mutex_lock(&spool->lock);
	spool->finishing = true;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	if (spool->started)
		pthread_join(spool->thread, NULL);
	error = spool->error;
	free(spool);
	errno = error;
	return !error;
}
