/*
 * Gives stacks their ids, and writes a row for each stack and frame that it has not seen before.
 * An id is a hash of the content, so all hosts agree on it without asking.
 */
#pragma once

#include "clickhouse/frame_row.h"

#define STACKS_TARGET "stacks (id, pushed, frames)"
#define FRAMES_TARGET "frames (id, pushed, name, " FRAME_ROW_COLUMNS ")"

struct stack_dictionary {
	uint16_t today; /* for the column `pushed` */
	/* The caller inserts these and empties them. If it cannot, it must end the dictionary. */
	struct row_list stack_rows;
	struct row_list frame_rows;

	struct table stack_ids; /* by a fingerprint made of those of the frames */
	struct table frame_ids; /* by fingerprint */
	struct buffer frame_content;
};

#define EMPTY_STACK_DICTIONARY \
	{ \
		.stack_rows.target = STACKS_TARGET, .frame_rows.target = FRAMES_TARGET \
	}

/* Leaves the dictionary empty, ready for use. */
void stack_dictionary_deinit(struct stack_dictionary *dictionary);

uint64_t stack_dictionary_id(struct stack_dictionary *dictionary, const struct sample *sample);
