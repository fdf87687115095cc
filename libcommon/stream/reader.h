/* Reads the format of profpipe-stream(5). Commands use formats/input.h, which calls this. */
#pragma once

#include "base/source.h"
#include "stream/event.h"
#include "stream/magic.h"

/* One record as it stands in the stream. */
struct record_view {
	uint64_t offset; /* in the decompressed bytes */
	uint8_t type;
	const char *type_name; /* NULL for a type from a newer writer */
	size_t size;	       /* of the payload */
	const char *fields;    /* the payload as one printable line of name=value pairs */
};

/* Is shown each record before the event that comes of it, if one does. */
struct record_observer {
	struct error *(*observe)(struct record_observer *observer,
				 const struct record_view *record);
};

/*
 * Reads the one segment that begins at `source`, which must outlive the reader. Samples come in
 * the order of the file: in time order for each thread, but not across threads (see ordered.h).
 * Only records whose checksum has been verified are used. A segment that is cut short ends with a
 * partial END; damage is an error that gives its offset. `observer` may be NULL.
 */
struct reader *stream_reader_create(struct source *source, struct record_observer *observer);
