/* The framing of a stream, for reading: yields the records of blocks whose checksum holds. */
#pragma once

#include "base/source.h"

struct record {
	uint8_t type; /* 0 if the input ended before the block did */
	uint64_t offset;
	struct cursor payload; /* without the checksum; valid until the next record is read */
};

/* Set `source` and zero the rest. The source must stand at the start of a segment. */
struct block_reader {
	struct source *source;
	struct cursor block; /* verified, and still in the source's window */
	uint64_t block_offset;
	uint32_t checksum;
	bool past_magic;
};

/* Once END has been returned, the source stands after it and no more may be read. */
MUST_CHECK struct error *block_reader_next(struct block_reader *reader, struct record *record);

/* Makes `cause` a report of damage at `offset`. Returns NULL for NULL. */
MUST_CHECK struct error *block_reader_blame(const struct block_reader *reader, uint64_t offset,
					    struct error *cause);
