/* Made-up recordings of a chosen shape. Equal options give equal events, on any machine. */
#pragma once

#include "stream/event.h"

struct synthetic_options {
	uint64_t seed;
	uint64_t samples;
	uint64_t depth;	    /* of every stack; with `mixed`, of the deepest */
	uint64_t stacks;    /* distinct ones; the first samples take each in turn */
	uint64_t functions; /* to draw from; more are made if the stacks need them */
	uint64_t threads;
	uint64_t processes; /* that share the threads out */
	uint64_t labels;    /* distinct label sets */
	uint64_t segments;
	uint64_t rate;
	const char *host;
	bool wall;    /* wall-clock time, with states and system calls */
	bool mixed;   /* every kind of frame and sample */
	bool hostile; /* names that would break a careless output */
	bool unknown; /* skippable records from a newer writer */
	bool partial;
};

/* Yields samples in time order. All numbers but `seed`, `samples` and `labels` are at least 1. */
struct reader *synthetic_reader_create(const struct synthetic_options *options);

/* The next of a seeded sequence, below `limit`. */
uint64_t synthetic_random(uint64_t *state, uint64_t limit);
