/*
 * Reads the server's answers, in the order of the functions below, and writes them as a stream.
 * Each answer tells which ids to ask for next. A zeroed struct is empty.
 */
#pragma once

#include "base/output.h"
#include "clickhouse/frame_row.h"

/* One row for each context, back end and rate. */
#define CONTEXTS_SELECT \
	"context, any(unit), any(mode), any(event), any(thread), any(state), any(syscall), " \
	"any(flags), any(label_keys), any(label_values), backend, rate, period, min(host), " \
	"max(host), min(time), max(last), max(partial), " \
	"greatest(sum(toFloat64(samples)), sum(toFloat64(weight)))"

struct row_ids {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

struct pull_answers {
	struct header header; /* `unit` is NULL until there is a context */
	uint32_t first_time;  /* in seconds since the epoch */
	uint32_t last_time;
	bool has_partial_rows;
	bool is_incomplete; /* the caller knows that the server lacks rows */
	bool lacks_stacks;  /* set by writing: a stack or a frame was not on the server */
	struct row_ids stack_ids;
	struct row_ids frame_ids;

	struct catalog catalog;
	double largest_total;
	struct table contexts; /* by id, as are the next two */
	struct table stacks;
	struct table frames;
	LIST_OF(struct pulled_sum) sums;
};

void pull_answers_deinit(struct pull_answers *answers);

/* Rows of CONTEXTS_SELECT. Unlike units are an error. */
MUST_CHECK struct error *pull_answers_read_contexts(struct pull_answers *answers,
						    struct cursor rows);

/* Rows of: UInt32 seconds after first_time, host, pid, context, stack, count and weight. */
MUST_CHECK struct error *pull_answers_read_sums(struct pull_answers *answers, struct cursor rows);

/* Rows of: id and frames. */
MUST_CHECK struct error *pull_answers_read_stacks(struct pull_answers *answers, struct cursor rows);

/* Rows of: id and FRAME_ROW_COLUMNS. */
MUST_CHECK struct error *pull_answers_read_frames(struct pull_answers *answers, struct cursor rows);

/* Writes one segment, with times if header.timed has been set. */
MUST_CHECK struct error *pull_answers_write(struct pull_answers *answers, struct sink *sink,
					    struct totals *totals);
