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

/* `thread` is the catalog's, which holds each host's name once. */
static void note_recording(struct thread_index *index, const struct thread *thread)
{
	uint64_t number = 1 + DICTIONARY_INDEX(&index->recordings, thread->recording_id,
					       (uintptr_t)thread->host);
	uint64_t other =
		table_get_number(&index->pid_recordings, (uint64_t)thread_pid_or_tid(thread));
	table_put_number(&index->pid_recordings, (uint64_t)thread_pid_or_tid(thread),
			 other && other != number ? SEVERAL : number);
}

const struct thread *thread_index_add(struct thread_index *index, struct catalog *catalog,
				      const struct thread *thread, unsigned detail)
{
	struct thread draft = { .pid = UNKNOWN_ID, .tid = UNKNOWN_ID };

	if (detail & (PROFILE_PID | PROFILE_TID)) {
		draft = *thread;
		if (!(detail & PROFILE_TID) && draft.pid != UNKNOWN_ID)
			draft.tid = UNKNOWN_ID;
	}
	draft.comm = detail & PROFILE_COMM ? thread->comm : NULL;

	const struct thread *reduced = catalog_thread(catalog, &draft);
	if (detail & (PROFILE_PID | PROFILE_TID))
		note_recording(index, reduced);
	table_put(&index->reduced, thread->fingerprint, reduced);
	return reduced;
}

uint64_t profile_recording_number(const struct profile *profile, const struct thread *thread)
{
	const struct thread_index *index = &profile->threads;

	if ((thread->pid == UNKNOWN_ID && thread->tid == UNKNOWN_ID) ||
	    table_get_number(&index->pid_recordings, (uint64_t)thread_pid_or_tid(thread)) !=
		    SEVERAL)
		return 0;

	const union dictionary_value *known = dictionary_find(
		&index->recordings, NUMBERS_KEY(thread->recording_id, (uintptr_t)thread->host));
	return known ? known->number : 0;
}

void profile_describe_thread(const struct profile *profile, const struct thread *thread,
			     struct buffer *text)
{
	if (thread->comm)
		buffer_add_text(text, thread->comm);
	if (thread->pid == UNKNOWN_ID && thread->tid == UNKNOWN_ID)
		return;
	buffer_printf(text, "%s%" PRId32, thread->comm ? "-" : "", thread_pid_or_tid(thread));
	if (thread->pid != UNKNOWN_ID && thread->tid != UNKNOWN_ID)
		buffer_printf(text, "/%" PRId32, thread->tid);
	uint64_t recording = profile_recording_number(profile, thread);
	if (recording)
		buffer_printf(text, "@%s#%" PRIu64, thread->host ? thread->host : "", recording);
}
