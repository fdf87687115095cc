/* A profile's threads, reduced to the detail that it keeps. Private to this folder. */
#pragma once

#include "base/buffer.h"
#include "base/dictionary.h"
#include "stream/catalog.h"

struct thread_index {
	unsigned detail;
	struct table reduced;	      /* by the fingerprint of the whole thread; only a cache */
	struct dictionary recordings; /* the number of each, from 1, by its id and host */
	struct table pid_recordings;  /* the one recording that uses a pid, or SEVERAL */
};

void thread_index_deinit(struct thread_index *index);

/* Empties the cache, so that it is bounded by the threads of one segment. */
void thread_index_begin_segment(struct thread_index *index);

const struct thread *thread_index_add(struct thread_index *index, struct catalog *catalog,
				      const struct thread *thread);

static inline const struct thread *thread_index_reduce(struct thread_index *index,
						       struct catalog *catalog,
						       const struct thread *thread)
{
	const struct thread *reduced = table_get(&index->reduced, thread->fingerprint);

	return reduced ? reduced : thread_index_add(index, catalog, thread);
}

uint64_t thread_index_recording(const struct thread_index *index, const struct thread *thread);
void thread_index_describe(const struct thread_index *index, const struct thread *thread,
			   struct buffer *text);
