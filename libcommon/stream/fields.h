/*
 * Reads the named fields of a record's payload. The first field that is cut short or out of range
 * is remembered, and reads as 0, so a record is decoded whole and checked once.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "stream/format.h"

struct fields {
	struct cursor cursor;
	const char *bad_field;	    /* or NULL */
	struct buffer *description; /* gains " name=value" for each field; may be NULL */
};

void field_reject(struct fields *fields, const char *name);
void field_describe(struct fields *fields, const char *name, const char *format, ...)
	PRINTF_LIKE(3);

/* Reads a uint from 0 to `maximum` without describing it. */
static inline uint64_t field_take(struct fields *fields, const char *name, uint64_t maximum)
{
	uint64_t value = cursor_uleb(&fields->cursor);

	if (value <= maximum && !fields->cursor.failed)
		return value;
	field_reject(fields, name);
	return 0;
}

static inline uint64_t field_uint(struct fields *fields, const char *name, uint64_t maximum)
{
	uint64_t value = field_take(fields, name, maximum);

	if (fields->description)
		field_describe(fields, name, "%llu", (unsigned long long)value);
	return value;
}

/* A sint no further from zero than `limit`. */
static inline int64_t field_sint(struct fields *fields, const char *name, int64_t limit)
{
	uint64_t maximum = limit == INT64_MAX ? UINT64_MAX : zigzag_encode(limit);
	int64_t value = zigzag_decode(field_take(fields, name, maximum));

	if (fields->description)
		field_describe(fields, name, "%lld", (long long)value);
	return value;
}

/* The id of one of the `count` things defined so far, which may not be 0. */
static inline uint32_t field_id(struct fields *fields, const char *name, size_t count)
{
	uint32_t id = (uint32_t)field_uint(fields, name, count);

	if (id == 0)
		field_reject(fields, name);
	return id;
}

/* As field_id() `length` times over, and faster. */
void field_ids(struct fields *fields, const char *name, size_t count, uint32_t *ids, size_t length);

/* A uint that is described in hexadecimal. */
uint64_t field_address(struct fields *fields, const char *name);

uint64_t field_recording_id(struct fields *fields);

/* A pid or a tid, which may be UNKNOWN_ID. */
int32_t field_task_id(struct fields *fields, const char *name);

/* A size of at most `maximum`, and that many bytes. */
struct cursor field_bytes(struct fields *fields, const char *name, size_t maximum);

/* `size` bytes of text. */
struct cursor field_text(struct fields *fields, const char *name, size_t size);

/* Returns an error unless every field was good and the payload is used up. */
MUST_CHECK struct error *fields_finish(const struct fields *fields);
