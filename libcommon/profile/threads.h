/* A profile's threads, reduced to the detail that it keeps. Private to this folder. */
#pragma once

#include "base/dictionary.h"
#include "stream/catalog.h"

struct thread_index {
	struct table reduced;	      /* by the fingerprint of the whole thread; only a cache */
	struct dictionary recordings; /* the number of each, from 1, by its id and host */
	struct table pid_recordings;  /* the one recording that uses a pid, or SEVERAL */
};

void thread_index_deinit(struct thread_index *index);

/* Fills the cache. `detail` is a set of enum profile_detail. */
const struct thread *thread_index_add(struct thread_index *index, struct catalog *catalog,
				      const struct thread *thread, unsigned detail);
