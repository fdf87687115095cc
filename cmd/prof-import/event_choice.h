/* Which of a recording's events are taken, and how many samples each has had and lost. */
#pragma once

#include "perf_data.h"

struct event_tally {
	const char *name; /* as perf's, but a second "cycles" is "cycles#2" */
	bool is_taken;
	uint64_t samples;
	uint64_t lost;
	/* What full rings had no room for is told as it happens, and once more at the end. */
	uint64_t lost_by_records;
	uint64_t lost_by_totals;
};

/* Set the first two fields, and zero the rest. */
struct event_choice {
	struct description *description;
	const char *wanted; /* by --event; or NULL */

	const struct recorded_event *event; /* the first that is taken */
	struct event_tally *tallies;	    /* one for each event */
	struct arena names;
};

void event_choice_deinit(struct event_choice *choice);

/*
 * Reads ahead as far as it takes to know the first suitable event that has samples, and rewinds
 * `data`. That also completes the description, which in a pipe is among the records.
 */
MUST_CHECK struct error *event_choice_make(struct event_choice *choice, struct perf_data *data);

static inline struct event_tally *event_choice_tally(const struct event_choice *choice,
						     const struct recorded_event *event)
{
	return &choice->tallies[event - choice->description->events.items];
}

/* Once all has been tallied: an error if nothing was taken, though there was something to take. */
MUST_CHECK struct error *event_choice_check(const struct event_choice *choice);

/* Tells what was left out or lost. */
void event_choice_summarize(const struct event_choice *choice,
			    void (*notice)(const char *format, ...) PRINTF_LIKE(1));
