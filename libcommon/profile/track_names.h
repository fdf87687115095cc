/* What outside viewers call the tracks of a timeline. */
#pragma once

#include "profile/timeline.h"

/*
 * A viewer tells tracks apart by pid and tid alone. So an id that is unknown, or that a renamed
 * thread or another recording has already taken, is replaced by one that Linux never gives out.
 * The name then holds the real one.
 */
struct track_name {
	uint32_t pid;
	uint32_t tid;
	const char *process; /* neither is NULL, nor escaped */
	const char *thread;
	bool is_main; /* the thread's tid is its pid */
};

/* A name for each track, by its index. All of it is allocated in `arena`. */
struct track_name *timeline_name_tracks(const struct timeline *timeline, struct arena *arena);
