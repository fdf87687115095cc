/*
 * Puts the observations of all sources in time order. Any thread may add; one takes.
 *
 * Each source has a lane, and says how far in time it has come. An observation leaves the queue
 * when every lane has passed it. Adding never waits for the taker.
 */
#pragma once

#include "observation/observation.h"

/* A queue's usual `limit`. While it holds more bytes, samples go in without their stacks. */
enum { QUEUE_LIMIT = 32 << 20 };

enum queue_waking {
	WAKE_WHEN_NEEDED, /* when a mapping or much else is waiting, or when a lane closes */
	WAKE_AT_ONCE,	  /* whenever a lane advances */
};

struct queue;
struct lane;

MUST_CHECK struct error *queue_create(size_t limit, enum queue_waking waking,
				      struct queue **result);
void queue_destroy(struct queue *queue);
DEFINE_AUTO(queue);

/* Drops all observations and closes all lanes, after a source has failed to open. */
void queue_reset(struct queue *queue);

/* A new lane, which the queue owns. It holds everything back until it is first advanced. */
struct lane *queue_add_lane(struct queue *queue);

/* Takes the observation over. Those of equal time keep their order. False if the queue is full. */
bool lane_push(struct lane *lane, struct observation *observation);

/* How full the queue is, in percent of its limit. Far past that, a source must stop adding. */
unsigned lane_fullness(struct lane *lane);

/* Promises that nothing earlier than `time` will follow. INT64_MAX closes the lane. */
void lane_advance(struct lane *lane, int64_t time);

/* For a source that has nothing to say: the lane holds nothing back until it is next advanced. */
void lane_stand_aside(struct lane *lane);

/* Becomes readable as the queue's `waking` says. */
int queue_descriptor(const struct queue *queue);

/* The time that all lanes have reached. Resets the descriptor. */
int64_t queue_horizon(struct queue *queue);

/* The earliest observation, if it is not after `horizon`; else NULL. The caller frees it. */
struct observation *queue_pop(struct queue *queue, int64_t horizon);
