/* The numbers of profpipe-stream(5). */
#pragma once

#include "base/cursor.h"

#define STREAM_MAGIC "\x89PROF\r\n\x1a"

enum { STREAM_VERSION = 1 };
enum { STREAM_MAGIC_SIZE = 8, VERSION_SIZE = 2, CHECKSUM_SIZE = 4, RECORDING_ID_SIZE = 8 };

enum record_type {
	RECORD_HEADER = 1,
	RECORD_STRING,
	RECORD_MODULE,
	RECORD_FRAME,
	RECORD_SYMBOLS,
	RECORD_THREAD,
	RECORD_LABELS,
	RECORD_SAMPLES,
	RECORD_FLUSH,
	RECORD_END,
	FIRST_SKIPPABLE_RECORD = 128,
	RECORD_PROCESS = 144,
	RECORD_STOP,
};

/* The flags of a SAMPLES record are those of `struct sample`, and these. */
enum {
	RUN_HAS_COUNTS = 1 << 4,
	RUN_HAS_WEIGHTS = 1 << 5,
	RUN_FLAGS = 0x3f,
};

enum {
	MAX_PAYLOAD_SIZE = 1 << 20,
	MAX_BLOCK_SIZE = 4 << 20,
	/* Each definition costs its payload and DEFINITION_OVERHEAD. This is for a segment. */
	MAX_DEFINITIONS_COST = 16 << 20,
	DEFINITION_OVERHEAD = 32,
	/* The sum, over a segment's threads, of the deepest stack of each. */
	MAX_STACK_ENTRIES = 4 << 20,
};

/* Whether the bytes, of which there is at least one, begin as a segment does. */
static inline bool stream_recognize(struct cursor window)
{
	return cursor_could_begin(window, STREAM_MAGIC, STREAM_MAGIC_SIZE);
}

/* Only the records that close a block end in a checksum. */
static inline size_t checksum_size(uint8_t type)
{
	return type == RECORD_FLUSH || type == RECORD_END ? CHECKSUM_SIZE : 0;
}

static inline uint64_t zigzag_encode(int64_t value)
{
	return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t zigzag_decode(uint64_t code)
{
	return (int64_t)(code >> 1 ^ (code & 1 ? UINT64_MAX : 0));
}
