/*
 * Holds the sources of a recording, and runs their steps when they are due. It alone waits:
 *
 *   - The caller's thread takes the steps, with the model's work between their two halves.
 *   - A standby thread drains the sources' records if that work takes long.
 *   - A thread for each CPU runs the back end's readers, if it has any.
 *
 * While a tape is playing there is only the first, and it takes the steps that the tape names.
 */
#pragma once

#include <poll.h>
#include <sched.h>

#include "prof-record/sources/source.h"

enum { MAX_SOURCES = 2, MAX_OTHER_DESCRIPTORS = 4 };

/* A zeroed one is closed. An open one must not move. */
struct driver {
	const struct source_setup *setup;
	struct observation_source *sources[MAX_SOURCES];
	size_t count;
	struct observation_source *backend; /* the first, which takes the samples */
	struct error *failure;		    /* the first of any source */

	int stop; /* an eventfd, which ends the threads */
	int standby_timer;
	bool has_standby;
	pthread_t standby;
	struct reader_thread *readers;
	size_t reader_count;
	cpu_set_t own_cpus;
};

/* Attaches to the targets. `setup` must outlive the driver. Close it even after an error. */
MUST_CHECK struct error *driver_open(struct driver *driver, const struct source_setup *setup);

/* Lets go of the targets. */
void driver_close(struct driver *driver);

/* Starts the sources and the standby thread. The model must outlive the driver. */
MUST_CHECK struct error *driver_start(struct driver *driver, struct process_model *model);

/* From now on the tape may be used only within a step. */
MUST_CHECK struct error *driver_start_readers(struct driver *driver);

/*
 * Waits until a step is due, `deadline` has come, or one of the `count` others is ready. If a tape
 * is playing, returns false once that has come to its stop or its end.
 */
bool driver_wait(struct driver *driver, int64_t deadline, const struct pollfd *others,
		 size_t count);

/* Has the sources observe, and returns up to when they all have. At most `now`. */
int64_t driver_begin_step(struct driver *driver, int64_t now);

/* See observation_source.lend. */
const struct observation *driver_borrow(struct driver *driver, int64_t horizon);

void driver_end_step(struct driver *driver);

/* Ends the readers, and asks the sources to end. They do so in their next steps. */
void driver_stop(struct driver *driver);
bool driver_has_stopped(const struct driver *driver);
