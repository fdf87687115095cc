#include "prof-dump/deadlocks.h"

#include <stdlib.h>

static void cycle_deinit(struct cycle *cycle)
{
	free(cycle->items);
}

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

void mark_deadlocks(struct dump *dump, bool (*is_lasting)(struct dump *dump, const struct cycle *))
{
	SCOPED(table) walk_of = { 0 };

	for (size_t i = 0; i < dump->threads.count; i++) {
		struct dumped_thread *member =
			walk_into_cycle(dump, dump->threads.items[i], &walk_of);
		SCOPED(cycle) cycle = { 0 };

		for (; member && (!cycle.count || member != cycle.items[0]);
		     member = awaited_by(dump, member))
			*PUSH(&cycle) = member;
		if (!cycle.count || (is_lasting && !is_lasting(dump, &cycle)))
			continue;
		dump->deadlocks++;
		for (size_t j = 0; j < cycle.count; j++)
			cycle.items[j]->deadlock = dump->deadlocks;
	}
}
