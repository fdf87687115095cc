/*
 * Samples the threads of an interpreter at the very instruction that their event interrupts, since
 * its frames would be gone a moment later. Each thread is seized, and gets an event of its own that
 * sends it SIGURG. That stops it, and the signal is then withheld. The event leaves the kernel out,
 * so no system call is broken off, and should the recorder die, SIGURG is ignored by default.
 */
#pragma once

#include "observation/queue.h"
#include "prof-record/sources/perf/attributes.h"

enum following { FOLLOWING_SOON, FOLLOWING_NOW, FOLLOWING_REFUSED };

struct signal_stops;

/* Starts a thread, which pushes samples to `lane` as it takes them. */
MUST_CHECK struct error *signal_stops_create(const struct perf_plan *plan, const char *language,
					     struct lane *lane, struct signal_stops **result);

/* Lets go of all threads. */
void signal_stops_destroy(struct signal_stops *stops);

/* Has a thread sampled, with all that it creates. Tells whether that was so at `time`. */
enum following signal_stops_follow(struct signal_stops *stops, int32_t pid, int32_t tid,
				   int64_t time);
