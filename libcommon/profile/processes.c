#include "profile/processes.h"

#include "base/hash.h"

struct indexed_process {
	struct profile_process process;
	int64_t start;			 /* since the epoch; 0 if unknown */
	bool has_record;		 /* otherwise only its threads' names are known */
	struct indexed_process *earlier; /* that had the same pid, or NULL */
	uint64_t naming_thread;		 /* the fingerprint of the one whose name it bears */
};

void process_index_deinit(struct process_index *index)
{
	table_deinit(&index->latest);
}

static struct indexed_process *add_process(struct process_index *index, struct catalog *catalog,
					   uint64_t key, int32_t pid)
{
	struct indexed_process *entry = arena_allocate(&catalog->arena, 1, sizeof(*entry));

	entry->process.pid = pid;
	entry->earlier = table_get(&index->latest, key);
	table_put(&index->latest, key, entry);
	return entry;
}

void process_index_add(struct process_index *index, struct catalog *catalog,
		       const struct process_info *info)
{
	uint64_t key = hash_number(info->recording_id, (uint64_t)info->pid);
	struct indexed_process *entry = table_get(&index->latest, key);

	while (entry && entry->has_record && entry->start != info->start)
		entry = entry->earlier;
	if (!entry)
		entry = add_process(index, catalog, key, info->pid);
	entry->has_record = true;
	entry->start = info->start;
	if (info->program)
		entry->process.program = catalog_text(catalog, info->program);
	entry->process.command = catalog_text(catalog, info->command);
}

const struct profile_process *process_index_find(struct process_index *index,
						 struct catalog *catalog,
						 const struct thread *thread, int64_t time)
{
	int32_t pid = thread->pid != UNKNOWN_ID ? thread->pid : thread->tid;
	uint64_t key = hash_number(thread->recording_id, (uint64_t)pid);

	if (pid == UNKNOWN_ID)
		key = hash_text(key, thread->comm);

	struct indexed_process *entry = table_get(&index->latest, key);
	if (!entry)
		entry = add_process(index, catalog, key, pid);
	while (entry->earlier && entry->start > time)
		entry = entry->earlier;

	bool renames = !entry->has_record && thread->tid == pid &&
		       entry->naming_thread != thread->fingerprint;
	if (thread->comm && (renames || !entry->process.program)) {
		entry->process.program = catalog_text(catalog, thread->comm);
		entry->naming_thread = thread->fingerprint;
	}
	return &entry->process;
}
