/* The events that count bytes of memory, and the check that no heap is counted twice. */
#pragma once

#include "base/dictionary.h"
#include "stream/event.h"

struct memory_event {
	const char *name;
	const char *pprof_type;
	const char *words; /* that follow an amount */
	bool is_snapshot;  /* its samples tell what was held at one moment, which is their time */
};

/* Gives NULL for any other event. */
const struct memory_event *memory_event_of(const struct header *header);

bool header_is_snapshot(const struct header *header);

/* Refuses snapshots of one process at two moments. A zeroed check is ready for use. */
struct snapshot_check {
	bool applies;		   /* to the segment */
	int64_t origin;		   /* its time 0, since the epoch */
	struct dictionary moments; /* by host and pid */
};

void snapshot_check_deinit(struct snapshot_check *check);

/* Takes each event whose samples are to be added up. */
MUST_CHECK struct error *snapshot_check_add(struct snapshot_check *check,
					    const struct event *event);
