/*
 * One recording, from attaching to letting go:
 *
 *     host -> sources -> queue -> process model (unwinder, accounts of time) -> writer -> file
 *
 * The caller's thread does it in steps. The driver has other threads, and so has the file.
 */
#pragma once

#include "base/output.h"
#include "prof-record/host/targets.h"

struct recording;

/* Attaches to the targets. The arguments must outlive the recording. */
MUST_CHECK struct error *recording_open(const struct record_options *options,
					const struct targets *targets, struct recording **result);

/* Lets go of the targets. A stream that was not finished is left partial. */
void recording_destroy(struct recording *recording);
DEFINE_AUTO(recording);

/* Starts the clock, the sources and the stream. `sink` must outlive the recording. */
MUST_CHECK struct error *recording_start(struct recording *recording, struct sink *sink);

/* Waits for the next step, as driver_wait() does. */
bool recording_wait(struct recording *recording, const int *descriptors, size_t count);

/* Records what has come, up to the next boundary between the files of --rotate. */
MUST_CHECK struct error *recording_step(struct recording *recording);

/*
 * At a boundary the caller ends the stream, after which the sink has all of it, and begins the
 * next on the same sink. The sources go on meanwhile.
 */
bool recording_is_at_boundary(const struct recording *recording);
MUST_CHECK struct error *recording_end_stream(struct recording *recording);
MUST_CHECK struct error *recording_begin_stream(struct recording *recording);

/* How far what has been recorded is behind the last step. */
int64_t recording_lag(const struct recording *recording);

/* Goes on without a stream that could not be written, to a boundary within a second. */
void recording_abandon_stream(struct recording *recording);

/* Whether -d or --max-samples is met. */
bool recording_has_reached_limit(const struct recording *recording);

/* Whether that is so, or it has no target left. */
bool recording_is_over(const struct recording *recording);

/* Stops the sources, records the rest, and waits until the sink has the whole stream. */
MUST_CHECK struct error *recording_finish(struct recording *recording, struct recording_end end);

const struct totals *recording_totals(const struct recording *recording);

/* Prints the closing summary. */
void recording_summarize(const struct recording *recording);
