/* Starts the recorder's own threads. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* `name`, of at most 15 bytes, is what a profile of the recorder shows. */
MUST_CHECK static inline struct error *thread_start(const char *name, void *(*run)(void *),
						    void *argument, pthread_t *thread)
{
	int code = pthread_create(thread, NULL, run, argument);

	if (code)
		return error_advise(error_system(code, "cannot start a thread"),
				    "Raise the limit on processes (ulimit -u) or on memory.");
	pthread_setname_np(*thread, name);
	return NULL;
}
