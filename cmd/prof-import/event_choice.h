/* Which of a recording's events are taken, and what the user is told of the others. */
#pragma once

#include "perf_data.h"

/*
 * Sets `is_taken` in the events that are to be imported, and `*chosen` to the first that has
 * samples. It reads ahead as far as that takes, and rewinds `data`. That also completes the
 * description, which in a pipe is among the records. `wanted` is that of --event, or NULL.
 */
MUST_CHECK struct error *event_choice_make(struct description *description, struct perf_data *data,
					   const char *wanted, struct recorded_event **chosen);

/* Once all has been counted: an error if nothing was taken, though there was something to take. */
MUST_CHECK struct error *event_choice_check(const struct description *description,
					    const struct recorded_event *chosen);

/* Tells what was left out or lost. */
void event_choice_summarize(const struct description *description,
			    const struct recorded_event *chosen, const char *wanted,
			    void (*notice)(const char *format, ...) PRINTF_LIKE(1));
