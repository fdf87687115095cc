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

/* In the runtime's `threads`, where a thread may have a state for each interpreter. */
static uint64_t key_of(const struct state_list *list, int32_t tid)
{
	return hash_number(list->owner, (uint32_t)tid);
}

/* Returns whether the state was known already. It replaces a known one only if it is in use. */
static bool add_state(const struct state_list *list, uint64_t state)
{
	int32_t tids[TID_CANDIDATES] = { 0 };
	bool was_known = false;

	list->read_tids(list->runtime, state, tids);
	for (size_t i = 0; i < TID_CANDIDATES; i++) {
		if (tids[i] <= 0 || tids[i] >= PID_MAX_LIMIT)
			continue;
		uint64_t known = table_get_number(&list->runtime->threads, key_of(list, tids[i]));

		if (known == state)
			was_known = true;
		else if (!known || list->is_used_by(list->runtime, state, tids[i]))
			table_put_number(&list->runtime->threads, key_of(list, tids[i]), state);
	}
	return was_known;
}

/*
 * New states are at the front, so the walk ends at a run of known ones. A state that was bound to
 * its thread late may lie beyond. So each search earns the credit to walk over one more known
 * state, and the whole list is walked whenever that pays for it.
 */
static void add_new_states(const struct state_list *list, size_t *budget)
{
	bool walks_all = ++list->runtime->search_credit >= list->runtime->threads.count;
	uint64_t state = 0;
	uint64_t landmark = 0;
	size_t known = 0;

	if (walks_all)
		list->runtime->search_credit = 0;
	for (size_t i = 1; *budget && (walks_all || known < KNOWN_STATES_A_SEARCH); i++) {
		--*budget;
		state = list->next(list, state);
		if (!state || state == landmark)
			return;
		/* Brent's test: a list that is being changed may seem to have a circle. */
		if (!(i & (i - 1)))
			landmark = state;
		known = add_state(list, state) ? known + 1 : 0;
	}
}

static uint64_t look_up(const struct state_list *list, int32_t tid)
{
	uint64_t state = table_get_number(&list->runtime->threads, key_of(list, tid));

	return state && list->is_used_by(list->runtime, state, tid) ? state : 0;
}

uint64_t thread_states_find(const struct state_list *list, int32_t tid, size_t *budget)
{
	bool had_failed = list->runtime->memory->failed;
	uint64_t state = look_up(list, tid);

	if (!state) {
		if (list->runtime->threads.count > (size_t)TID_CANDIDATES * MAX_THREAD_STATES)
			table_deinit(&list->runtime->threads);
		add_new_states(list, budget);
		state = look_up(list, tid);
	}
	list->runtime->memory->failed = had_failed;
	return state;
}

void pthread_read_tids(struct runtime *runtime, uint64_t pthread, int32_t tids[TID_CANDIDATES])
{
	struct target_memory *memory = runtime->memory;
	bool is_x86 = runtime->arch->machine == EM_X86_64;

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
