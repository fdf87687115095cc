#include "prof-record/output/file.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "prof-record/host/thread.h"

struct async_file {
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
static void write_waiting(struct async_file *file)
{
	SCOPED(buffer) batch = file->waiting;
	struct error *error = NULL;

	file->waiting = (struct buffer){ 0 };
	pthread_mutex_unlock(&file->lock);
	if (!file->failed)
		error = file->destination->write(file->destination, batch.bytes, batch.size);
	pthread_mutex_lock(&file->lock);
	if (error) {
		file->error = error;
		file->failed = true;
	}
	file->unwritten -= batch.size;
	pthread_cond_broadcast(&file->changed);
}

static void *pass_on(void *argument)
{
	struct async_file *file = argument;

	pthread_mutex_lock(&file->lock);
	while (file->waiting.size || !file->closing) {
		if (file->waiting.size)
			write_waiting(file);
		else
			pthread_cond_wait(&file->changed, &file->lock);
	}
	pthread_mutex_unlock(&file->lock);
	return NULL;
}

static struct error *take(struct sink *sink, const void *bytes, size_t size)
{
	struct async_file *file = CONTAINER_OF(sink, struct async_file, sink);

	pthread_mutex_lock(&file->lock);
	struct error *error = TAKE(file->error);
	buffer_add(&file->waiting, bytes, size);
	file->unwritten += size;
	pthread_mutex_unlock(&file->lock);
	pthread_cond_broadcast(&file->changed);
	return error;
}

struct error *async_file_create(struct sink *destination, struct async_file **result)
{
	AUTO_FREE struct async_file *file = memory_allocate(1, sizeof(*file));

	file->sink.write = take;
	file->destination = destination;
	pthread_mutex_init(&file->lock, NULL);
	pthread_cond_init(&file->changed, NULL);
	TRY(thread_start("output", pass_on, file, &file->thread));
	*result = TAKE(file);
	return NULL;
}

void async_file_destroy(struct async_file *file)
{
	if (!file)
		return;
	pthread_mutex_lock(&file->lock);
	file->closing = true;
	pthread_mutex_unlock(&file->lock);
	pthread_cond_broadcast(&file->changed);
	pthread_join(file->thread, NULL);
	buffer_deinit(&file->waiting);
	error_destroy(file->error);
	free(file);
}

struct sink *async_file_sink(struct async_file *file)
{
	return &file->sink;
}

bool async_file_is_full(const struct async_file *file)
{
	return file->unwritten > MAX_UNWRITTEN_SIZE;
}

struct error *async_file_drain(struct async_file *file)
{
	pthread_mutex_lock(&file->lock);
	while (file->unwritten)
		pthread_cond_wait(&file->changed, &file->lock);
	struct error *error = TAKE(file->error);
	pthread_mutex_unlock(&file->lock);
	return error;
}
