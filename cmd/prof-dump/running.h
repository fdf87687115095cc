/*
 * Samples threads that are running, whose registers only the kernel can give.
 *
 * As the recorder's readers do, this program moves to the thread's CPU and sleeps on its ring. The
 * sample wakes it, so it preempts the thread at the sampled instruction, and reads what the kernel
 * has not copied. The switch records prove whether the thread lay still for that.
 */
#pragma once

#include "prof-dump/dump.h"

/*
 * Gives each thread of `tids` the best sample that it can get. Returns false at once if perf events
 * are denied.
 */
bool sample_running_threads(struct dump *dump, const struct id_list *tids);
