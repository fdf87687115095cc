/* Tells from a thread's call of futex(2) which lock it waits for, and who holds that. */
#pragma once

#include "host/task_probe.h"
#include "prof-dump/dump.h"

/* `call` is where the thread is blocked. The result is zeroed unless that is a wait for a lock. */
struct lock_wait find_lock_wait(const struct dump *dump, const struct dumped_thread *thread,
				const struct blocked_syscall *call);
