/* A sink that never waits: a thread of its own passes the bytes on as fast as they are taken. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/output.h"

struct async_file {
	struct sink sink; /* gives the error of an earlier write, if one has failed */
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

/* `destination` must outlive the file, which must not move. */
MUST_CHECK struct error *async_file_open(struct async_file *file, struct sink *destination);

/* Waits for the thread, which first writes what is left. */
void async_file_close(struct async_file *file);

/* Waits until everything has been written. */
MUST_CHECK struct error *async_file_drain(struct async_file *file);
