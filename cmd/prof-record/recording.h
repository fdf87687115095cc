/*
 * One recording, from attaching to letting go:
 *
 *     sources -> queue -> transcript (process model, unwinder, writer) -> spool -> sink
 *
 * Each source has a thread, and so has the spool. The caller's thread does the rest, in steps.
 */
#pragma once

#include "base/output.h"
#include "prof-record/targets.h"

struct recording;

/* Attaches to the targets. The arguments must outlive the recording. */
MUST_CHECK struct error *recording_open(const struct record_options *options,
					const struct targets *targets, struct recording **result);

/* Lets go of the targets. A stream that was not finished is left partial. */
void recording_destroy(struct recording *recording);
DEFINE_AUTO(recording);

/* Starts the clock, the sources and the stream. `sink` must outlive the recording. */
MUST_CHECK struct error *recording_start(struct recording *recording, struct sink *sink);

/*
 * Waits a moment, or until one of the `count` descriptors is readable, and then records what has
 * come. There may be up to 4; negative ones are ignored.
 */
MUST_CHECK struct error *recording_step(struct recording *recording, const int *descriptors,
					size_t count);

/* Whether it has reached a limit of the options, or has no target left. */
bool recording_is_over(const struct recording *recording);

/* Stops the sources, records the rest, and waits until the sink has the whole stream. */
MUST_CHECK struct error *recording_finish(struct recording *recording);

const struct totals *recording_totals(const struct recording *recording);

/* Prints the closing summary. */
void recording_summarize(const struct recording *recording);
