#include "profile/threads.h"

#include <inttypes.h>

#include "profile/profile.h"

#define SEVERAL UINT64_MAX

void thread_index_deinit(struct thread_index *index)
{
	table_deinit(&index->reduced);
	dictionary_deinit(&index->recordings);
	table_deinit(&index->pid_recordings);
}

void thread_index_begin_segment(struct thread_index *index)
{
	table_deinit(&index->reduced);
}

/* `thread` is the catalog's, which holds each host's name once. */
static void note_recording(struct thread_index *index, const struct thread *thread)
{
	union dictionary_value *known =
		DICTIONARY_AT(&index->recordings, thread->recording_id, (uintptr_t)thread->host);

	if (!known->number)
		known->number = index->recordings.entries.count;

	uint64_t number = known->number;
	uint64_t other =
		table_get_number(&index->pid_recordings, (uint64_t)thread_pid_or_tid(thread));
	table_put_number(&index->pid_recordings, (uint64_t)thread_pid_or_tid(thread),
			 other && other != number ? SEVERAL : number);
}

const struct thread *thread_index_add(struct thread_index *index, struct catalog *catalog,
				      const struct thread *thread)
{
	struct thread draft = { .pid = UNKNOWN_ID, .tid = UNKNOWN_ID };

	if (index->detail & (PROFILE_PID | PROFILE_TID)) {
		draft = *thread;
		if (!(index->detail & PROFILE_TID) && draft.pid != UNKNOWN_ID)
			draft.tid = UNKNOWN_ID;
	}
	draft.comm = index->detail & PROFILE_COMM ? thread->comm : NULL;

	const struct thread *reduced = catalog_thread(catalog, &draft);
	if (index->detail & (PROFILE_PID | PROFILE_TID))
		note_recording(index, reduced);
	table_put(&index->reduced, thread->fingerprint, reduced);
	return reduced;
}

uint64_t thread_index_recording(const struct thread_index *index, const struct thread *thread)
{
	if ((thread->pid == UNKNOWN_ID && thread->tid == UNKNOWN_ID) ||
	    table_get_number(&index->pid_recordings, (uint64_t)thread_pid_or_tid(thread)) !=
		    SEVERAL)
		return 0;

	const uint64_t key[] = { thread->recording_id, (uintptr_t)thread->host };
	const union dictionary_value *known = dictionary_find(&index->recordings, key, sizeof(key));
	return known ? known->number : 0;
}

void thread_index_describe(const struct thread_index *index, const struct thread *thread,
			   struct buffer *text)
{
	if (thread->comm)
		buffer_add_text(text, thread->comm);
	if (thread->pid == UNKNOWN_ID && thread->tid == UNKNOWN_ID)
		return;
	buffer_printf(text, "%s%" PRId32, thread->comm ? "-" : "", thread_pid_or_tid(thread));
	if (thread->pid != UNKNOWN_ID && thread->tid != UNKNOWN_ID)
		buffer_printf(text, "/%" PRId32, thread->tid);
	uint64_t recording = thread_index_recording(index, thread);
	if (recording)
		buffer_printf(text, "@%s#%" PRIu64, thread->host ? thread->host : "", recording);
}
