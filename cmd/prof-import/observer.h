/* Turns the kernel's records in a perf.data into observations, as the recorder does its rings'. */
#pragma once

#include "deferred.h"
#include "event_choice.h"
#include "observation/queue.h"
#include "periods.h"
#include "saved_host.h"

struct observer {
	struct event_choice *choice;
	struct saved_host *saved;
	struct deferred_chains *deferred;
	struct queue *queue; /* where the observations go */

	struct periods periods;
	bool is_off_cpu;
	int64_t latest;	     /* the time of any record so far */
	int64_t last_weight; /* which a lost sample is taken to have had */
	struct perf_sample sample;
};

/* The observer must be zeroed, and the choice made. All that it is given must outlive it. */
void observer_init(struct observer *observer, struct event_choice *choice, struct saved_host *saved,
		   struct deferred_chains *deferred, struct queue *queue);
void observer_deinit(struct observer *observer);

/* An error means that the recording is damaged. */
MUST_CHECK struct error *observer_take(struct observer *observer, struct cursor bytes);

/* Adds the losses that only perf's closing totals have told of. */
void observer_finish(struct observer *observer);
