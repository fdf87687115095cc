#include "prof-record/spool.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "prof-record/thread.h"

struct spool {
	struct sink sink;
	struct sink *destination;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buffer waiting;
	atomic_size_t unwritten; /* what is waiting, and what is being written */
	struct error *error;	 /* not yet given to the writer */
	bool failed;
	bool closing;
};

/* Called with the lock held, which it lets go of meanwhile. */
static void write_waiting(struct spool *spool)
{
	SCOPED(buffer) batch = spool->waiting;
	struct error *error = NULL;

	spool->waiting = (struct buffer){ 0 };
	pthread_mutex_unlock(&spool->lock);
	if (!spool->failed)
		error = spool->destination->write(spool->destination, batch.bytes, batch.size);
	pthread_mutex_lock(&spool->lock);
	if (error) {
		spool->error = error;
		spool->failed = true;
	}
	spool->unwritten -= batch.size;
	pthread_cond_broadcast(&spool->changed);
}

static void *pass_on(void *argument)
{
	struct spool *spool = argument;

	pthread_mutex_lock(&spool->lock);
	while (spool->waiting.size || !spool->closing) {
		if (spool->waiting.size)
			write_waiting(spool);
		else
			pthread_cond_wait(&spool->changed, &spool->lock);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

static struct error *take(struct sink *sink, const void *bytes, size_t size)
{
	struct spool *spool = CONTAINER_OF(sink, struct spool, sink);

	pthread_mutex_lock(&spool->lock);
	struct error *error = TAKE(spool->error);
	buffer_add(&spool->waiting, bytes, size);
	spool->unwritten += size;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_broadcast(&spool->changed);
	return error;
}

struct error *spool_create(struct sink *destination, struct spool **result)
{
	AUTO_FREE struct spool *spool = memory_allocate(1, sizeof(*spool));

	spool->sink.write = take;
	spool->destination = destination;
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	TRY(thread_start("output", pass_on, spool, &spool->thread));
	*result = TAKE(spool);
	return NULL;
}

void spool_destroy(struct spool *spool)
{
	if (!spool)
		return;
	pthread_mutex_lock(&spool->lock);
	spool->closing = true;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_broadcast(&spool->changed);
	pthread_join(spool->thread, NULL);
	buffer_deinit(&spool->waiting);
	error_destroy(spool->error);
	free(spool);
}

struct sink *spool_sink(struct spool *spool)
{
	return &spool->sink;
}

bool spool_is_full(const struct spool *spool)
{
	return spool->unwritten > SPOOL_LIMIT;
}

struct error *spool_drain(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	while (spool->unwritten)
		pthread_cond_wait(&spool->changed, &spool->lock);
	struct error *error = TAKE(spool->error);
	pthread_mutex_unlock(&spool->lock);
	return error;
}
