/*
 * One recording, from attaching to letting go:
 *
 *     host -> sources -> queue -> process model (unwinder, accounts of time) -> writer -> file
 *
 * The caller's thread does it in steps. The driver has other threads, and so has the file.
 */
#pragma once

#include "prof-record/driver.h"
#include "prof-record/output/rotate.h"
#include "prof-record/output/writer.h"

/* A zeroed one is closed. An open one must not move. */
struct recording {
	/* These two are copies, which change if samplers hand over to a back end. */
	struct record_options options;
	struct targets targets;
	struct host *host;
	struct source_setup setup;
	struct driver driver;
	struct account_rules rules;
	struct process_model *model;
	struct ledger *ledger; /* NULL but for the events of the heap */
	struct writer writer;

	struct rotation *rotation; /* or NULL */
	bool lacks_space;	   /* on the disk, so that no file is open */
	int64_t next_complaint;	   /* about that */

	int64_t start;
	int64_t now;	  /* of the last step */
	int64_t horizon;  /* up to when the queue has been emptied */
	int64_t boundary; /* where the stream that is being written will end, under --rotate */
	int64_t limit;	  /* of -d, until an earlier end is known */
	bool has_reached_duration;
	int64_t next_flush;
	int64_t next_pass; /* over goroutines and asyncio tasks */
	bool has_observed; /* anything, since the last flush */
	int64_t sideband_lost_until;
};

/* Attaches to the targets. What the arguments point to must outlive the recording. */
MUST_CHECK struct error *recording_open(struct recording *recording,
					const struct record_options *options,
					const struct targets *targets);

/* Lets go of the targets. A stream that was not finished is left partial. */
void recording_deinit(struct recording *recording);

/* Starts the clock and the sources. It writes to the files of `rotation`, or else to `sink`. */
MUST_CHECK struct error *recording_start(struct recording *recording, struct rotation *rotation,
					 struct sink *sink);

/* Waits until a step is due or one of the `count` others is ready, and records what has come. */
MUST_CHECK struct error *recording_step(struct recording *recording, const struct pollfd *others,
					size_t count);

/* Whether -d or --max-samples is met. */
bool recording_has_reached_limit(const struct recording *recording);

/* Whether it has reached its limit, or a source has failed, or no target is left. */
bool recording_is_over(const struct recording *recording);

/* Stops the sources, records the rest, and waits until the whole stream has been written. */
MUST_CHECK struct error *recording_finish(struct recording *recording, struct recording_end end);

/* In place of the steps and the finish: takes those of the tape that is playing. */
MUST_CHECK struct error *recording_replay(struct recording *recording);

/* Prints the closing summary. */
void recording_summarize(const struct recording *recording);
