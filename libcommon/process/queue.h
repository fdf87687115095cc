/*
 * Puts the observations of all sources in time order. Any thread may add; one takes.
 *
 * Each source has a lane, and says how far in time it has come. An observation leaves the queue
 * when every lane has passed it. Adding never waits for the taker.
 */
#pragma once

#include "process/observation.h"

/* While the queue holds more than this, samples are dropped and go in as lost time. */
enum { QUEUE_LIMIT = 32 << 20 };

struct queue;
struct lane;

MUST_CHECK struct error *queue_create(struct queue **result);
void queue_destroy(struct queue *queue);
DEFINE_AUTO(queue);

/* A new lane, which the queue owns. It holds everything back until it is first advanced. */
struct lane *queue_add_lane(struct queue *queue);

/* Takes the observation over. Those of equal time keep their order. False if the queue is full. */
bool lane_push(struct lane *lane, struct observation *observation);

/* Promises that nothing earlier than `time` will follow. INT64_MAX closes the lane. */
void lane_advance(struct lane *lane, int64_t time);

/* For a source that has nothing to say: the lane holds nothing back until it is next advanced. */
void lane_stand_aside(struct lane *lane);

/* Becomes readable when a mapping or much else is waiting, or when a lane closes. */
int queue_descriptor(const struct queue *queue);

/* The time that all lanes have reached. Resets the descriptor. */
int64_t queue_horizon(struct queue *queue);

/* The earliest observation, if it is not after `horizon`; else NULL. The caller frees it. */
struct observation *queue_pop(struct queue *queue, int64_t horizon);
