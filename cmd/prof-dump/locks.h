/* Tells from a thread's call of futex(2), or from its runtime, which lock it waits for. */
#pragma once

#include "prof-dump/dump.h"

/*
 * The result is zeroed unless the thread waits for a lock. `call` is where it is blocked, or NULL.
 * A waiter need not be blocked: HotSpot wakes those of a monitor now and then, to try again.
 */
struct lock_wait find_lock_wait(const struct dump *dump, const struct dumped_thread *thread,
				const struct blocked_syscall *call);

/*
 * Sets `deadlock` in the threads of each cycle. Those of a live process were read in turn, so they
 * must be seen once more, waiting all at once.
 */
void mark_deadlocks(struct dump *dump, bool is_live);
