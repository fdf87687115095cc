/* Finds the cycles among threads that wait, without a timeout, for each other's locks. */
#include "base/clock.h"
#include "prof-dump/locks.h"

/* A thread that waits for a Java monitor wakes now and then, to look whether it is free. */
enum { MAX_CONFIRMATIONS = 100 };

enum verdict { VERDICT_UNCLEAR, VERDICT_PASSED, VERDICT_LASTING };

static struct dumped_thread *awaited_by(const struct dump *dump, const struct dumped_thread *thread)
{
	return thread->wait.is_endless ?
		       table_get(&dump->by_inner_tid, (uint32_t)thread->wait.holder) :
		       NULL;
}

/* Follows the holders from `thread` on. Returns one that this very walk has met before, or NULL. */
static struct dumped_thread *walk_into_cycle(const struct dump *dump, struct dumped_thread *thread,
					     struct table *walk_of)
{
	const struct dumped_thread *start = thread;

	for (; thread && !table_get(walk_of, (uintptr_t)thread); thread = awaited_by(dump, thread))
		table_put(walk_of, (uintptr_t)thread, start);
	return thread && table_get(walk_of, (uintptr_t)thread) == start ? thread : NULL;
}

/* Reads the waits of a cycle again. They are of one moment only if no thread has run meanwhile. */
static enum verdict examine_cycle(struct dump *dump, const struct thread_list *cycle)
{
	AUTO_FREE struct schedstat *before = memory_allocate(cycle->count, sizeof(*before));
	struct blocked_syscall call;
	struct schedstat after;
	bool is_same = true;

	for (size_t i = 0; i < cycle->count; i++)
		if (!dump_read_schedstat(dump, cycle->items[i], &before[i]))
			return VERDICT_PASSED;
	for (size_t i = 0; i < cycle->count; i++) {
		if (!task_probe_syscall(dump->host, dump->pid, cycle->items[i]->tid, &call))
			return VERDICT_UNCLEAR;

		struct lock_wait wait = find_lock_wait(dump, cycle->items[i], &call);

		is_same &= wait.is_endless && wait.holder == cycle->items[i]->wait.holder;
	}
	for (size_t i = 0; i < cycle->count; i++)
		if (!dump_read_schedstat(dump, cycle->items[i], &after) ||
		    !schedstat_equals(&before[i], &after))
			return VERDICT_UNCLEAR;
	return is_same ? VERDICT_LASTING : VERDICT_PASSED;
}

static bool cycle_is_lasting(struct dump *dump, const struct thread_list *cycle)
{
	enum verdict verdict = examine_cycle(dump, cycle);

	for (int i = 0; verdict == VERDICT_UNCLEAR && i < MAX_CONFIRMATIONS; i++) {
		nanosleep(&(struct timespec){ .tv_nsec = MILLISECOND }, NULL);
		verdict = examine_cycle(dump, cycle);
	}
	return verdict == VERDICT_LASTING;
}

void mark_deadlocks(struct dump *dump, bool is_live)
{
	SCOPED(table) walk_of = { 0 };

	for (size_t i = 0; i < dump->threads.count; i++) {
		struct dumped_thread *member =
			walk_into_cycle(dump, dump->threads.items[i], &walk_of);
		SCOPED(thread_list) cycle = { 0 };

		for (; member && (!cycle.count || member != cycle.items[0]);
		     member = awaited_by(dump, member))
			*PUSH(&cycle) = member;
		if (!cycle.count || (is_live && !cycle_is_lasting(dump, &cycle)))
			continue;
		dump->deadlocks++;
		for (size_t j = 0; j < cycle.count; j++)
			cycle.items[j]->deadlock = dump->deadlocks;
	}
}
