#include "runtimes/thread_states.h"

#include "base/hash.h"

/* A pthread_t points to the C library's `struct pthread`. These are the offsets of its `tid`. */
enum {
	GLIBC_X86_64_TID = 720,
	GLIBC_AARCH64_TID = 208,
	MUSL_X86_64_TID = 48,
	MUSL_AARCH64_TID = 32,
};

enum { PID_MAX_LIMIT = 1 << 22, KNOWN_STATES_A_SEARCH = 16 };

void thread_states_deinit(struct thread_states *states)
{
	table_deinit(&states->by_tid);
}

static uint64_t key_of(const struct state_list *list, int32_t tid)
{
	return hash_number(list->owner, (uint32_t)tid);
}

/* Returns whether the state was known already. A thread's state gives way only to a used one.
 */
static bool add_state(struct thread_states *states, const struct state_list *list, uint64_t state)
{
	int32_t tids[TID_CANDIDATES] = { 0 };
	bool was_known = false;

	list->read_tids(list->runtime, state, tids);
	for (size_t i = 0; i < TID_CANDIDATES; i++) {
		if (tids[i] <= 0 || tids[i] >= PID_MAX_LIMIT)
			continue;
		uint64_t known = table_get_number(&states->by_tid, key_of(list, tids[i]));

		if (known == state)
			was_known = true;
		else if (!known || list->is_used_by(list->runtime, state, tids[i]))
			table_put_number(&states->by_tid, key_of(list, tids[i]), state);
	}
	return was_known;
}

/*
 * New states are at the front, so the walk ends at a run of known ones. A state that was bound to
 * its thread late may lie beyond; the whole list is walked whenever the credit pays for that.
 */
static void add_new_states(struct thread_states *states, const struct state_list *list)
{
	bool walks_all = ++states->credit >= states->by_tid.count;
	uint64_t state = 0;
	size_t known = 0;

	if (walks_all)
		states->credit = 0;
	for (size_t i = 0; i < MAX_THREAD_STATES && (walks_all || known < KNOWN_STATES_A_SEARCH);
	     i++) {
		state = list->next(list, state);
		if (!state)
			return;
		known = add_state(states, list, state) ? known + 1 : 0;
	}
}

static uint64_t look_up(const struct thread_states *states, const struct state_list *list,
			int32_t tid)
{
	uint64_t state = table_get_number(&states->by_tid, key_of(list, tid));

	return state && list->is_used_by(list->runtime, state, tid) ? state : 0;
}

uint64_t thread_states_find(struct thread_states *states, const struct state_list *list,
			    int32_t tid)
{
	bool had_failed = list->runtime->memory->failed;
	uint64_t state = look_up(states, list, tid);

	if (!state) {
		if (states->by_tid.count > (size_t)TID_CANDIDATES * MAX_THREAD_STATES)
			thread_states_deinit(states);
		add_new_states(states, list);
		state = look_up(states, list, tid);
	}
	list->runtime->memory->failed = had_failed;
	return state;
}

void pthread_read_tids(struct runtime *runtime, uint64_t pthread, int32_t tids[TID_CANDIDATES])
{
	struct target_memory *memory = runtime->memory;
	bool is_x86 = runtime->machine == EM_X86_64;

	if (!pthread)
		return;
	tids[0] = (int32_t)target_u32(memory,
				      pthread + (is_x86 ? GLIBC_X86_64_TID : GLIBC_AARCH64_TID));
	if (target_u64(memory, pthread) == pthread)
		tids[1] = (int32_t)target_u32(
			memory, pthread + (is_x86 ? MUSL_X86_64_TID : MUSL_AARCH64_TID));
}

bool pthread_has_tid(struct runtime *runtime, uint64_t pthread, int32_t tid)
{
	int32_t tids[TID_CANDIDATES] = { 0 };

	pthread_read_tids(runtime, pthread, tids);
	return tids[0] == tid || tids[1] == tid;
}
