/* The framing of a stream, for writing: records, blocks with checksums, and compression. */
#pragma once

#include <stdbool.h>
#include <zstd.h>

#include "base/output.h"

struct block_writer {
	struct sink *sink;
	ZSTD_CCtx *compressor; /* NULL for a plain stream */
	struct buffer block;
	struct buffer compressed;
	uint32_t checksum;     /* of the segment's blocks so far */
	uint64_t horizon;      /* as the latest FLUSH gave it */
	struct error *failure; /* the first; nothing is written after it */
};

void block_writer_init(struct block_writer *writer, struct sink *sink, bool compress);
void block_writer_deinit(struct block_writer *writer);

/* These leave any error in `failure`, for the caller to take when it has written an event. */
void block_writer_begin_segment(struct block_writer *writer);
void block_writer_add(struct block_writer *writer, uint8_t type, const void *payload, size_t size);

/* Closes the block with a FLUSH or an END, whose payload is `fields` and the checksum. Sends it. */
void block_writer_close(struct block_writer *writer, uint8_t type, const struct buffer *fields);
void block_writer_flush(struct block_writer *writer, uint64_t horizon);
