#include "prof-record/output/file.h"

#include "prof-record/host/thread.h"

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

struct error *async_file_open(struct async_file *file, struct sink *destination)
{
	*file = (struct async_file){ .sink.write = take,
				     .destination = destination,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .changed = PTHREAD_COND_INITIALIZER };
	return thread_start("output", pass_on, file, &file->thread);
}

void async_file_close(struct async_file *file)
{
	pthread_mutex_lock(&file->lock);
	file->closing = true;
	pthread_mutex_unlock(&file->lock);
	pthread_cond_broadcast(&file->changed);
	pthread_join(file->thread, NULL);
	buffer_deinit(&file->waiting);
	error_destroy(file->error);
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
