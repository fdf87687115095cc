/* Reads the threads of a process of this machine, and wakes none that sleeps. */
#pragma once

#include "base/clock.h"
#include "prof-dump/dump.h"

/* A thread that gets no CPU for so long is left without a stack. */
#define MAX_WAIT_FOR_CPU (10 * SECOND)

/* The state label of a thread that a tracer has stopped. */
#define TASK_STATE_TRACED "traced"

/* `id` is that of the process, or of any of its threads. */
MUST_CHECK struct error *dump_live_process(struct dump *dump, int32_t id);

/* Returns false if the thread is running, or has run meanwhile. One that has ended is done with. */
bool sample_if_blocked(struct dump *dump, struct dumped_thread *thread);

/* Gives each thread the best sample that it can get. Returns false if perf events are denied. */
bool sample_running_threads(struct dump *dump, const struct thread_list *threads);

/* Gives each thread a sample, or a gap if it cannot be halted. */
MUST_CHECK struct error *sample_by_halting(struct dump *dump, const struct thread_list *threads);
