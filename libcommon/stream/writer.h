/*
 * Writes the format of profpipe-stream(5).
 *
 * Modules, frames, threads and labels are defined when a sample first uses them, and no pointer to
 * them is kept, so they may come from any catalog. Memory is bounded: before the tables outgrow the
 * format's limits, the writer goes on in a fresh segment.
 */
#pragma once

#include "base/output.h"
#include "stream/event.h"

enum stream_layout {
	/* Compressed; each thread's samples gather into runs. For samples in time order. */
	STREAM_GATHERED,
	/* Compressed; samples keep their order. A stream's runs pass through as they are. */
	STREAM_AS_GIVEN,
	/* Not compressed; each sample is a record with its whole stack. */
	STREAM_PLAIN,
};

struct stream_writer;

/* `sink` must outlive the writer. */
struct stream_writer *stream_writer_create(struct sink *sink, enum stream_layout layout);

/* Writes nothing more: a segment that was not ended reads as partial. */
void stream_writer_destroy(struct stream_writer *writer);
DEFINE_AUTO(stream_writer);

/*
 * Writes an event; they must come in the order that event.h gives. After BEGIN, FLUSH and END,
 * everything so far has reached the sink. After an error the writer can only be destroyed.
 */
MUST_CHECK struct error *stream_write(struct stream_writer *writer, const struct event *event);

/* The totals of all the samples written, over all segments. */
const struct totals *stream_writer_totals(const struct stream_writer *writer);

/* Writes all that `reader` yields, as it comes. If it fails, that is a partial stream. */
MUST_CHECK struct error *stream_write_all(struct stream_writer *writer, struct reader *reader);
