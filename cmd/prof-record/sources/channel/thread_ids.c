#include "prof-record/sources/channel/thread_ids.h"

#include <stdlib.h>

enum { MAX_KNOWN = 1 << 16 };

void thread_ids_deinit(struct thread_ids *ids)
{
	table_deinit(&ids->known);
}

bool thread_ids_knows(const struct thread_ids *ids, int32_t inner_tid)
{
	return table_get_number(&ids->known, (uint32_t)inner_tid);
}

static bool belongs_to(const struct thread_ids *ids, int32_t tid)
{
	AUTO_FREE char *path = text_format("/proc/%d/task/%d", ids->pid, tid);

	return ids->host->examine_file(ids->host, path).links;
}

static int32_t search(struct thread_ids *ids, int32_t inner_tid)
{
	SCOPED(id_list) tids = { 0 };

	if (!ids->searches_left)
		return 0;
	procfs_list_threads(ids->host, ids->pid, &tids);
	/* The newest come last. */
	for (size_t i = tids.count; i-- && ids->searches_left; ids->searches_left--)
		if (procfs_inner_tid(ids->host, tids.items[i]) == inner_tid)
			return tids.items[i];
	return 0;
}

int32_t thread_ids_find(struct thread_ids *ids, int32_t inner_tid)
{
	int32_t tid = (int32_t)table_get_number(&ids->known, (uint32_t)inner_tid);

	if (tid || inner_tid <= 0 || ids->known.count >= MAX_KNOWN)
		return tid;
	if (inner_tid == ids->inner_pid)
		tid = ids->pid;
	else if (ids->inner_pid != ids->pid)
		tid = search(ids, inner_tid);
	else if (belongs_to(ids, inner_tid) || !ids->host->thread_exists(ids->host, inner_tid))
		tid = inner_tid;
	if (tid)
		table_put_number(&ids->known, (uint32_t)inner_tid, (uint32_t)tid);
	return tid;
}

void thread_ids_prune(struct thread_ids *ids)
{
	SCOPED(table) before = ids->known;

	ids->known = (struct table){ 0 };
	TABLE_FOR_EACH(entry, &before)
		if (belongs_to(ids, (int32_t)entry->number))
			table_put_number(&ids->known, entry->key, entry->number);
}
