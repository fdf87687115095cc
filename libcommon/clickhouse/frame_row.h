/* A frame as a row of the table `frames`; see profpipe-clickhouse(5). */
#pragma once

#include "clickhouse/row_binary.h"

/* What the two functions write and read, in this order. */
#define FRAME_ROW_COLUMNS \
	"kind, flags, address, function_start, module, module_flags, build_id, file_size, " \
	"file_time, segments, functions, linkage_names, files, lines, start_lines"

/* Leaves out what differs between hosts that run the same code and is not needed to name it. */
void frame_row_write(struct buffer *row, const struct frame *frame);

/* Returns NULL, and fails the cursor, unless the row holds a frame that a stream can carry. */
const struct frame *frame_row_read(struct cursor *row, struct catalog *catalog);
