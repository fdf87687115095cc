#include "profile/processes.h"

struct indexed_process {
	struct profile_process process;
	bool has_record;		 /* otherwise only its threads' names are known */
	struct indexed_process *earlier; /* that had the same pid, or NULL */
	uint64_t naming_thread;		 /* the fingerprint of the one whose name it bears */
};

void process_index_deinit(struct process_index *index)
{
	dictionary_deinit(&index->latest);
}

static struct indexed_process *add_process(union dictionary_value *latest, struct catalog *catalog,
					   int32_t pid)
{
	struct indexed_process *entry = arena_allocate(&catalog->arena, 1, sizeof(*entry));

	entry->process.pid = pid;
	entry->earlier = latest->pointer;
	latest->pointer = entry;
	return entry;
}

void process_index_add(struct process_index *index, struct catalog *catalog,
		       const struct process_info *info)
{
	union dictionary_value *latest =
		DICTIONARY_AT(&index->latest, info->recording_id, (uint64_t)info->pid, 0);
	struct indexed_process *entry = latest->pointer;

	while (entry && entry->has_record && entry->process.start != info->start)
		entry = entry->earlier;
	if (!entry)
		entry = add_process(latest, catalog, info->pid);
	entry->has_record = true;
	entry->process.start = info->start;
	entry->process.end = info->end;
	if (info->program)
		entry->process.program = catalog_text(catalog, info->program);
	entry->process.command = catalog_text(catalog, info->command);
	entry->process.status = info->status;
}

const struct profile_process *process_index_find(struct process_index *index,
						 struct catalog *catalog,
						 const struct thread *thread, int64_t time)
{
	int32_t pid = thread_pid_or_tid(thread);
	/* Where there is no id at all, the name has to stand for it. */
	union dictionary_value *latest =
		DICTIONARY_AT(&index->latest, thread->recording_id, (uint64_t)pid,
			      pid == UNKNOWN_ID ? thread->fingerprint : 0);
	struct indexed_process *entry = latest->pointer;

	if (!entry)
		entry = add_process(latest, catalog, pid);
	while (entry->earlier && entry->process.start > time)
		entry = entry->earlier;

	bool renames = !entry->has_record && thread->tid == pid &&
		       entry->naming_thread != thread->fingerprint;
	if (thread->comm && (renames || !entry->process.program)) {
		entry->process.program = catalog_text(catalog, thread->comm);
		entry->naming_thread = thread->fingerprint;
	}
	return &entry->process;
}
