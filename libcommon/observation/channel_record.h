/* The records of a channel, once they have been copied out of it. See profpipe-channel(5). */
#pragma once

#include "base/cursor.h"
#include "stream/model.h"

struct channel_record {
	int32_t tid; /* in the pid namespace of its process */
	uint32_t serial;
	uint32_t flags;
	int64_t time; /* on the clock of its process; within MAX_TIME */
	struct cursor body;
};

/* Takes the next record. Returns false at the end, or if it is not whole. */
static inline bool channel_record_read(struct cursor *records, struct channel_record *record)
{
	uint32_t size = cursor_u32(records);

	record->tid = (int32_t)cursor_u32(records);
	record->serial = cursor_u32(records);
	record->flags = cursor_u32(records);
	record->time = (int64_t)(cursor_u64(records) & MAX_TIME);
	record->body = cursor_slice(records, size);
	return !records->failed;
}
