/*
 * The recent part of an input, which a thread of its own reads. Two profiles take every sample, and
 * each half window the older is begun anew. So memory stays bounded however long the input lasts.
 */
#pragma once

#include <pthread.h>

#include "options.h"
#include "profile/profile.h"

/* Hold `lock` to use any of the rest. */
struct feed {
	pthread_mutex_t lock;
	struct profile *shown; /* the older */
	bool is_paused;	       /* `shown` stays as it is */
	bool has_ended;
	struct error *error;

	const struct top_options *options;
	struct reader *reader;
	pthread_t thread;
	struct profile *next;
	int64_t next_since;
	struct catalog texts; /* of the header */
	struct header header;
};

MUST_CHECK struct error *feed_start(struct feed *feed, struct inputs *inputs,
				    const struct top_options *options);

/* Stops reading, and returns the input's error. */
MUST_CHECK struct error *feed_stop(struct feed *feed);
