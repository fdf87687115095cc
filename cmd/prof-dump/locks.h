/* Tells from a thread's call of futex(2) which lock it waits for, and who holds that. */
#pragma once

#include "prof-dump/dump.h"

/* `call` is where the thread is blocked. The result is zeroed unless that is a wait for a lock. */
struct lock_wait find_lock_wait(const struct dump *dump, const struct dumped_thread *thread,
				const struct blocked_syscall *call);

/* For a thread that is in no call. HotSpot wakes a monitor's waiter now and then, to try again. */
struct lock_wait find_awake_lock_wait(const struct dump *dump, const struct dumped_thread *thread);

/*
 * Sets `deadlock` in the threads of each cycle. Those of a live process were read in turn, so they
 * must be seen once more, waiting all at once.
 */
void mark_deadlocks(struct dump *dump, bool is_live);
