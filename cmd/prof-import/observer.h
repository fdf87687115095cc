/* Turns the kernel's records in a perf.data into observations, as the recorder does its rings'. */
#pragma once

#include "deferred.h"
#include "observation/queue.h"
#include "periods.h"
#include "saved_host.h"

/* Set the first two fields, and zero the rest. */
struct observer {
	struct saved_host *saved;
	struct recorded_event *chosen;

	struct queue *queue;	  /* puts the observations in order */
	struct observation *next; /* has left the queue, and waits for its deferred frames */
	struct deferred_chains deferred;
	struct periods periods;
	bool is_off_cpu;
	int64_t latest;	     /* the time of any record so far */
	int64_t last_weight; /* which a lost sample is taken to have had */
	struct perf_sample sample;
};

void observer_init(struct observer *observer);
void observer_deinit(struct observer *observer);

/* An error means that the recording is damaged. */
MUST_CHECK struct error *observer_take(struct observer *observer, struct cursor bytes);

/*
 * The earliest observation up to `horizon`, for the caller to free; or NULL. One whose deferred
 * frames may still come holds the others back, unless `horizon` is INT64_MAX.
 */
struct observation *observer_next(struct observer *observer, int64_t horizon);

/* Adds the losses that only perf's closing totals have told of. */
void observer_finish(struct observer *observer);
