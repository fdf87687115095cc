#include "profile/track_names.h"

#include "base/dictionary.h"

/* Above PID_MAX_LIMIT, and easy to know by sight. */
enum { FIRST_SUBSTITUTE_ID = 1000000000 };

/* The pids, or the tids, that have been given out. */
struct viewer_ids {
	struct table taken;
	uint32_t substitute_count;
};

static void viewer_ids_deinit(struct viewer_ids *ids)
{
	table_deinit(&ids->taken);
}

static uint32_t take_id(struct viewer_ids *ids, int32_t id)
{
	if (id <= 0 || id >= FIRST_SUBSTITUTE_ID || table_get_number(&ids->taken, (uint64_t)id))
		return FIRST_SUBSTITUTE_ID + ids->substitute_count++;
	table_put_number(&ids->taken, (uint64_t)id, 1);
	return (uint32_t)id;
}

static const char *name_thread(const struct profile *profile, const struct timeline_track *track,
			       uint32_t tid, struct arena *arena)
{
	const struct thread *thread = track->thread;
	SCOPED(buffer) name = { 0 };

	if (thread->comm && (int32_t)tid == thread->tid)
		return thread->comm;
	if (track->task)
		buffer_printf(&name, "task %s", track->task);
	else
		profile_describe_thread(profile, thread, &name);
	return name.size ? arena_take_text(arena, &name) : UNKNOWN_NAME;
}

static const char *name_process(const struct profile_process *process)
{
	if (!process->program)
		return UNKNOWN_NAME;
	return process->program[0] == '/' ? text_basename(process->program) : process->program;
}

struct track_name *timeline_name_tracks(const struct timeline *timeline, struct arena *arena)
{
	const struct profile *profile = timeline->profile;
	struct track_name *names = arena_allocate(arena, timeline->tracks.count, sizeof(*names));
	SCOPED(viewer_ids) pids = { 0 };
	SCOPED(viewer_ids) tids = { 0 };
	SCOPED(dictionary) process_pids = { 0 };

	/* Backwards, so that a renamed thread has its real tid under its last name. */
	for (size_t i = timeline->tracks.count; i-- > 0;) {
		const struct timeline_track *track = &timeline->tracks.items[i];
		const struct profile_process *process =
			profile->stacks.items[track->samples.items[0].stack].process;
		union dictionary_value *pid = DICTIONARY_AT(&process_pids, (uintptr_t)process);

		if (!pid->number)
			pid->number = take_id(&pids, process->pid);
		names[i].pid = (uint32_t)pid->number;
		names[i].tid = take_id(&tids, track->thread->tid);
		names[i].process = name_process(process);
		names[i].thread = name_thread(profile, track, names[i].tid, arena);
		names[i].is_main = names[i].pid == names[i].tid;
	}
	return names;
}
