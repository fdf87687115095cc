/*
 * The row of `samples` that says whether a push has finished; see profpipe-clickhouse(5). It is
 * stored as unfinished before any rows that are not the last, and replaced once all are stored.
 * Its key comes from the input's first row, so a repeat of the push replaces it too.
 */
#pragma once

#include "sample_row.h"

struct time_range {
	uint32_t first;
	uint32_t last;
};

/* A zeroed mark has seen no row. */
struct push_mark {
	/*
	 * A pipe may flow for weeks, and what it has stored long ago lacks nothing. So its mark
	 * covers only the last two batches of rows.
	 */
	bool is_pipe;
	uint64_t additions; /* of all rows */
	bool has_several_hosts;
	bool has_several_shard_keys;
	bool has_batch; /* of rows since push_mark_end_batch() */
	struct time_range batch;
	struct time_range earlier;

	struct row_head head;
	struct catalog texts; /* of `head` */
	struct buffer context;
};

void push_mark_deinit(struct push_mark *mark);

/* Call for each row of the input, beginning with the earliest of those that finish first. */
void push_mark_add_row(struct push_mark *mark, const struct row_head *head, uint64_t additions);

/* Appends the mark, unless it has seen no row. */
void push_mark_write(const struct push_mark *mark, uint16_t today, bool is_finished,
		     struct row_list *rows);

/* Call once the rows so far are stored. */
void push_mark_end_batch(struct push_mark *mark);
