/*
 * A profile in motion. Every reader yields these events and the stream writer takes them:
 *
 *     (BEGIN (SAMPLE | FLUSH | PROCESS | RECORDING_END | FOREIGN)* END)* DONE
 *
 * An event is valid until the next is read, and so are a sample's array of frames and the texts of
 * PROCESS and RECORDING_END. The header, and the objects that samples refer to, are valid until the
 * event after their segment's END is read.
 */
#pragma once

#include "base/error.h"
#include "stream/lifecycle.h"
#include "stream/model.h"

enum event_type {
	EVENT_BEGIN,
	EVENT_SAMPLE,
	EVENT_FLUSH,
	EVENT_PROCESS,
	EVENT_RECORDING_END,
	EVENT_FOREIGN,
	EVENT_END,
	EVENT_DONE,
};

/* A skippable record from a newer writer, to be passed on as it is. */
struct foreign_record {
	uint8_t type;
	const uint8_t *payload;
	size_t size;
};

struct segment_end {
	int64_t time; /* header.start plus the segment's duration */
	bool partial; /* samples are missing from the end */
};

struct event {
	enum event_type type;
	union {
		const struct header *header; /* BEGIN */
		struct sample sample;
		int64_t horizon; /* FLUSH: no later sample of the segment has an earlier time */
		struct process_info process;
		struct recording_end recording_end;
		struct foreign_record foreign;
		struct segment_end end;
	};
};

/* Anything that yields events: a format's parser, or a stage on top of another reader. */
struct reader {
	struct error *(*next)(struct reader *reader, struct event *event);
	void (*destroy)(struct reader *reader);
};

/* After an error or EVENT_DONE, the reader can only be destroyed. */
MUST_CHECK static inline struct error *reader_next(struct reader *reader, struct event *event)
{
	return reader->next(reader, event);
}

static inline void reader_destroy(struct reader *reader)
{
	if (reader)
		reader->destroy(reader);
}
DEFINE_AUTO(reader);
