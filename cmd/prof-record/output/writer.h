/*
 * Takes the process model's samples into a stream: it applies the limits, and counts. Times are
 * those of host_now(). After a failed write, the next call gives the error.
 */
#pragma once

#include "prof-record/options.h"
#include "prof-record/output/file.h"
#include "stream/catalog.h"
#include "stream/secrets.h"
#include "stream/writer.h"

/* Zero it first. */
struct writer {
	struct model_output input;
	const struct record_options *options;
	struct secret_masker masker;
	struct host *host;
	struct catalog catalog;
	struct header header;
	const struct label_set *labels; /* of --label */
	struct totals totals;		/* of all the streams so far */
	uint64_t counts[GAP_CAUSE_COUNT];
	uint64_t approximate; /* these two by their roots */
	uint64_t script_missed;
	struct totals unwritten; /* what was left out while the sink took nothing */
	struct totals unflushed; /* what may not have reached the sink yet */

	struct sink *destination; /* for its user to set */
	struct async_file file;
	struct stream_writer *stream; /* NULL between streams */
	struct error *error;
	int64_t origin;	 /* when the first stream began */
	int64_t reached; /* the time of the latest sample or flush */
};

/* `options` and `host` must outlive the writer. `subject` says what is recorded, for the header. */
void writer_init(struct writer *writer, const struct record_options *options, struct host *host,
		 const char *backend, const char *subject);
void writer_deinit(struct writer *writer);

/* Begins a stream that stands alone. */
MUST_CHECK struct error *writer_begin(struct writer *writer, int64_t time);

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

/* Prints the closing summary. */
void writer_summarize(const struct writer *writer, bool has_switch_stacks);
