/* The columns of cost: the weight if it says more than the count, the count, and the threads'. */
#pragma once

#include "profile/profile.h"

/* KCachegrind reads no more than 200 columns. The last of ours takes all the remaining threads. */
enum { MAX_THREAD_COLUMNS = 100 };

struct column {
	const struct thread *thread; /* NULL for the remaining threads */
	uint64_t weight;
};

/* Those of the threads. A zeroed one has none. */
struct columns {
	LIST_OF(struct column) list; /* busiest first */
	struct table numbers;	     /* from 1, by the thread's fingerprint */
};

void columns_add_threads(struct columns *columns, const struct profile *profile);
void columns_deinit(struct columns *columns);

/* Appends the lines of the header that name all the columns. */
void columns_describe(const struct columns *columns, const struct profile *profile,
		      struct buffer *text);

/* The number of the thread's column, from 1; or 0 if there are none. */
static inline uint32_t columns_find(const struct columns *columns, const struct thread *thread)
{
	return (uint32_t)table_get_number(&columns->numbers, thread->fingerprint);
}
