/* Puts the observations of all sources in time order. Any thread may add; one takes. */
#pragma once

#include "observation/observation.h"

/* A queue's usual `limit`. While it holds more bytes, samples go in without their stacks. */
enum { QUEUE_LIMIT = 32 << 20 };

struct queue;

struct queue *queue_create(size_t limit);
void queue_destroy(struct queue *queue);
DEFINE_AUTO(queue);

/* Drops all observations, after a source has failed to open. */
void queue_clear(struct queue *queue);

/* Takes the observation over. Those of equal time keep their order. False if the queue is full. */
bool queue_push(struct queue *queue, struct observation *observation);

/* How full the queue is, in percent of its limit. Far past that, a source must stop adding. */
unsigned queue_fullness(struct queue *queue);

/* The earliest observation, if it is not after `horizon`; else NULL. The caller frees it. */
struct observation *queue_pop(struct queue *queue, int64_t horizon);
