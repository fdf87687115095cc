/*
 * Runs the sources' steps when they are due. It alone has threads, and waits:
 *
 *   - The caller's thread takes the steps, with the model's work between their two halves.
 *   - A standby thread rescues the sources' records if that work takes long.
 *   - A thread for each CPU runs the back end's readers, if it has any.
 *
 * While a tape is playing there is only the first, and it takes the steps that the tape names.
 */
#pragma once

#include "prof-record/sources/source_set.h"

struct driver;

/* Starts the sources and the standby thread. The arguments must outlive the driver. */
MUST_CHECK struct error *driver_create(struct source_set *sources, struct process_model *model,
				       struct driver **result);
void driver_destroy(struct driver *driver);

/* From now on the tape may be used only within a step. */
MUST_CHECK struct error *driver_start_readers(struct driver *driver);

/*
 * Waits until a step is due, `deadline` has come, or one of the `count` descriptors is readable. If
 * a tape is playing, returns false once that has come to its stop or its end.
 */
bool driver_wait(struct driver *driver, int64_t deadline, const int *descriptors, size_t count);

/* Has the sources observe, and returns up to when they all have. At most `now`. */
int64_t driver_begin_step(struct driver *driver, int64_t now);

/* See observation_source.lend. */
const struct observation *driver_borrow(struct driver *driver, int64_t horizon);

void driver_end_step(struct driver *driver);

/* Whether a source has failed, or none has a target left to sample. */
bool driver_is_done(const struct driver *driver);

/* Ends the readers, and asks the sources to end. They do so in their next steps. */
void driver_stop(struct driver *driver);
bool driver_has_stopped(const struct driver *driver);

/* The first error of a source, or NULL. */
MUST_CHECK struct error *driver_take_failure(struct driver *driver);
