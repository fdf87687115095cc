/*
 * Turns observations into a stream: it keeps the process model, unwinds, counts and writes.
 * Times are those of clock_now().
 */
#pragma once

#include "base/output.h"
#include "prof-record/options.h"

struct transcript;

/* `options` must outlive the transcript. `subject` says what is recorded, for the header. */
struct transcript *transcript_create(const struct record_options *options, const char *backend,
				     const char *subject);
void transcript_destroy(struct transcript *transcript);
DEFINE_AUTO(transcript);

/*
 * Begins a stream that stands alone, on a sink that must last until transcript_end(). Samples from
 * before the first beginning are left out.
 */
MUST_CHECK struct error *transcript_begin(struct transcript *transcript, struct sink *sink,
					  int64_t time);

/* Takes the next observation. One that has come too late counts for the time now reached. */
MUST_CHECK struct error *transcript_add(struct transcript *transcript,
					const struct observation *observation);

/* Sends off all that was added, with the promise that nothing earlier than `time` follows. */
MUST_CHECK struct error *transcript_flush(struct transcript *transcript, int64_t time);

/* Ends the stream, and waits until the sink has taken it all. */
MUST_CHECK struct error *transcript_end(struct transcript *transcript, int64_t time);

/* Whether --max-samples has been reached. */
bool transcript_is_full(const struct transcript *transcript);

/* Of all the streams so far. */
const struct totals *transcript_totals(const struct transcript *transcript);

/* Prints the closing summary. */
void transcript_summarize(const struct transcript *transcript);
