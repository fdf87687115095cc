#include "prof-dump/blocked.h"

#include <stdlib.h>

#include "base/clock.h"
#include "prof-dump/locks.h"

/* A thread that waits for a Java monitor wakes now and then, to look whether it is free. */
enum { MAX_CONFIRMATIONS = 100 };

bool dump_read_schedstat(const struct dump *dump, const struct dumped_thread *thread,
			 struct schedstat *counters)
{
	return task_probe_schedstat(&(struct task_probe){ dump->host, dump->pid, thread->tid, -1 },
				    counters);
}

static bool has_not_run(const struct dump *dump, const struct dumped_thread *thread,
			const struct schedstat *before)
{
	struct schedstat now;

	return dump_read_schedstat(dump, thread, &now) && schedstat_equals(before, &now);
}

/* What "blocked" leaves unsaid of a state of ps(1). */
static struct label remark_on(char state)
{
	const char *word = state == 'T' ? "stopped" :
			   state == 't' ? TASK_STATE_TRACED :
			   state == 'D' ? "uninterruptible" :
					  NULL;

	return (struct label){ word ? "task_state" : NULL, word };
}

bool sample_if_blocked(struct dump *dump, struct dumped_thread *thread)
{
	struct task *task = dump_task(dump, thread);
	SCOPED(task_probe) probe;
	struct task_status status;
	struct schedstat before;
	struct schedstat after;

	task_probe_init(&probe, dump->host, dump->pid, thread->tid);
	if (!task_probe_schedstat(&probe, &before) ||
	    !procfs_read_status(dump->host, dump->pid, thread->tid, &status) || status.is_exiting)
		return true;
	task_rename(task, status.comm);

	AUTO_FREE struct observation *observation = capture_blocked(
		&dump->capture, task, (struct observed_sample){ 0 }, status.state == 'D');

	if (!observation)
		return false;

	struct lock_wait wait = find_lock_wait(dump, thread, &dump->capture.stack.call);

	/* The same counters before and after prove that it lay still while it was read. */
	if (!task_probe_schedstat(&probe, &after) || !schedstat_equals(&before, &after))
		return false;
	thread->wait = wait;
	thread->remark = remark_on(status.state);
	dump_take_sample(dump, observation);
	return true;
}

static bool read_wait(struct dump *dump, const struct dumped_thread *thread, struct lock_wait *wait)
{
	struct blocked_syscall call;

	if (!task_probe_syscall(dump->host, dump->pid, thread->tid, &call))
		return false;
	*wait = find_lock_wait(dump, thread, &call);
	return true;
}

enum verdict { VERDICT_OPEN, VERDICT_PASSED, VERDICT_LASTING };

static enum verdict examine_cycle(struct dump *dump, const struct cycle *cycle)
{
	AUTO_FREE struct schedstat *before = memory_allocate(cycle->count, sizeof(*before));
	bool is_same = true;

	for (size_t i = 0; i < cycle->count; i++)
		if (!dump_read_schedstat(dump, cycle->items[i], &before[i]))
			return VERDICT_PASSED;
	for (size_t i = 0; i < cycle->count; i++) {
		const struct lock_wait *earlier = &cycle->items[i]->wait;
		struct lock_wait wait;

		if (!read_wait(dump, cycle->items[i], &wait))
			return VERDICT_OPEN;
		is_same &= wait.is_endless && wait.holder == earlier->holder;
	}
	for (size_t i = 0; i < cycle->count; i++)
		if (!has_not_run(dump, cycle->items[i], &before[i]))
			return VERDICT_OPEN;
	return is_same ? VERDICT_LASTING : VERDICT_PASSED;
}

bool cycle_is_lasting(struct dump *dump, const struct cycle *cycle)
{
	enum verdict verdict = examine_cycle(dump, cycle);

	for (int i = 0; verdict == VERDICT_OPEN && i < MAX_CONFIRMATIONS; i++) {
		nanosleep(&(struct timespec){ .tv_nsec = MILLISECOND }, NULL);
		verdict = examine_cycle(dump, cycle);
	}
	return verdict == VERDICT_LASTING;
}
