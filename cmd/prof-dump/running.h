/*
 * Samples threads that are running, whose registers only the kernel can give.
 *
 * As the recorder's readers do, this program moves to the thread's CPU and sleeps on its ring. The
 * sample wakes it, so it preempts the thread at the sampled instruction, and reads what the kernel
 * has not copied. The switch records prove whether the thread lay still for that.
 */
#pragma once

#include "base/clock.h"
#include "prof-dump/dump.h"

/* A thread that gets no CPU for so long is left without a stack. */
#define MAX_WAIT_FOR_CPU (10 * SECOND)

/*
 * Gives each thread of `tids` the best sample that it can get. Returns false at once if perf events
 * are denied.
 */
bool sample_running_threads(struct dump *dump, const struct id_list *tids);
