/*
 * Takes the process model's samples into a stream: it applies the limits, and counts. Times are
 * those of host_now(). After a failed write, the next call gives the error.
 */
#pragma once

#include "base/output.h"
#include "prof-record/options.h"

struct writer;

/* `options` and `host` must outlive the writer. `subject` says what is recorded, for the header. */
struct writer *writer_create(const struct record_options *options, struct host *host,
			     const char *backend, const char *subject);
void writer_destroy(struct writer *writer);
DEFINE_AUTO(writer);

/* Sets those options of a process model that make it write here. */
void writer_connect(struct writer *writer, struct process_model_options *options);

/* Begins a stream that stands alone, on a sink that must last until writer_end(). */
MUST_CHECK struct error *writer_begin(struct writer *writer, struct sink *sink, int64_t time);

/* Sends off all that was added, with the promise that nothing earlier than `time` follows. */
MUST_CHECK struct error *writer_flush(struct writer *writer, int64_t time);

/* Says why the recording has ended. Its `recording_id` need not be set. */
void writer_tell_end(struct writer *writer, struct recording_end end);

/* Ends the stream, and waits until the sink has taken it all. */
MUST_CHECK struct error *writer_end(struct writer *writer, int64_t time);

/* Gives up a stream that could not be written. What it lacks counts as lost in the next. */
void writer_abandon(struct writer *writer);

/* Whether --max-samples has been reached. */
bool writer_is_full(const struct writer *writer);

/* Of all the streams so far. */
const struct totals *writer_totals(const struct writer *writer);

/* Prints the closing summary. */
void writer_summarize(const struct writer *writer, bool has_switch_stacks);
