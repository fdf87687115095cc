/*
 * With --call-graph fp,defer, a sample in the kernel has a cookie in place of its user frames. They
 * follow under that cookie when the thread leaves the kernel, perhaps in the ring of another CPU.
 */
#pragma once

#include "base/table.h"
#include "perf/record.h"

enum { RECORD_CALLCHAIN_DEFERRED = 22 };

/* A zeroed one is empty. */
struct deferred_chains {
	struct table chains; /* by cookie, each as the observation of a sample */
	struct table exits;  /* by tid: when the thread ended, after which no chain can come */
	size_t pruned_count;
};

void deferred_chains_deinit(struct deferred_chains *deferred);

/* Takes a RECORD_CALLCHAIN_DEFERRED. `space` is overwritten. */
void deferred_chains_add(struct deferred_chains *deferred, const struct perf_record *record,
			 struct perf_sample *space);

void deferred_chains_note_exit(struct deferred_chains *deferred, int32_t tid, int64_t time);

/*
 * Replaces `*observation` by one that has its user frames, if those were deferred. Returns false if
 * they may still come. Observations must be given in time order.
 */
bool deferred_chains_complete(struct deferred_chains *deferred, struct observation **observation);
