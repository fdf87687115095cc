/*
 * How much of which event a sample stands for. Mostly that is its period, of the event that took
 * it. With perf's modifier :S it has the counts of a whole group instead, and stands for what each
 * has grown by since the sample before.
 */
#pragma once

#include "description.h"

struct period {
	struct recorded_event *event;
	uint64_t amount; /* never 0 */
};

/* Set `description`, and zero the rest. */
struct periods {
	const struct description *description;
	struct dictionary counts; /* the latest, by the event's id and the thread */
	struct period *items;	  /* of the latest sample */
	size_t count;
	size_t capacity;
};

void periods_deinit(struct periods *periods);

/* Sets the items. The samples of each id must come in order, as they do in a recording. */
void periods_read(struct periods *periods, struct recorded_event *event,
		  const struct perf_record *sample);

/* Whether the event's samples have counts. */
bool event_has_counts(const struct recorded_event *event);
