/*
 * Turns what one process writes to its channel into observations. See profpipe-channel(5).
 *
 * The process may change any byte at any moment, so all is copied out before it is looked at.
 */
#pragma once

#define PROFPIPE_PROTOCOL_ONLY
#include "host/host.h"
#include "observation/queue.h"
#include "prof-record/sources/channel/thread_ids.h"
#include "prof-record/target/profpipe.h"

/* What the readers of one recording share. */
struct channel_listener {
	struct host *host; /* all that is read from a channel goes on its tape */
	struct queue *queue;
	struct profpipe_invitation invitation;
	uint32_t language; /* an enum sampled_language; 0 if no samples are wanted */
	uint32_t owner;	   /* tells this recording from others; never 0 */
	uint32_t period;
	bool counts_wall_time;
	int64_t opened_at;

	size_t allowance;     /* of bytes that may yet be read; the caller renews it */
	bool is_filling_fast; /* any ring; the caller clears it */
	bool has_lost_labels;
	bool has_met_sampler;
	bool has_met_busy_sampler; /* that another recorder had to itself */
	bool has_met_failure;
};

struct channel_origin {
	uint64_t id; /* of the channel, among all */
	int32_t pid;
	int64_t clock_offset; /* how far the process's clock is ahead */
	bool is_new;	      /* it has logged all along, and is read from its start */
};

struct slot_reader {
	uint32_t position;
	uint32_t serial; /* of the last labels that were pushed */
	int32_t tid;	 /* whose those were, or 0 */
	int64_t time;	 /* nothing is pushed for an earlier time */
};

struct channel_reader {
	struct profpipe_channel *channel;
	struct channel_origin origin;
	struct channel_listener *listener;
	struct thread_ids threads;
	struct buffer copy;
	LIST_OF(struct slot_reader) slots;
	int64_t drained_at;
	int64_t sampled_since; /* 0 while the sampler is not this recording's */
	uint32_t sample_position;
	uint32_t periods_seen; /* the serial of the last sample */
};

/* Takes over the mapping of `channel`. `listener` must outlive the reader. */
struct channel_reader *channel_reader_create(struct profpipe_channel *channel,
					     struct channel_origin origin,
					     struct channel_listener *listener, int64_t now);

/* Ends the labels of its threads, and lets the sampler rest. */
void channel_reader_destroy(struct channel_reader *reader);

/* Whether the process has a sampler for the listener's language. */
bool channel_reader_has_sampler(const struct channel_reader *reader);

/* Pushes all that is new, and renews the leases. */
void channel_reader_drain(struct channel_reader *reader, int64_t now);

/* Brings the names of the sampled threads up to date, and forgets threads that have ended. */
void channel_reader_review(struct channel_reader *reader, int64_t now);
