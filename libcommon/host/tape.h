/*
 * A tape holds all that a recording has asked of the world outside, with the answers, so that the
 * recording can be made again without that world. It is text, and a test may write one by hand:
 *
 *     step
 *     clock monotonic = 2000000
 *     read /proc/7/task/7/schedstat = 0 "1500 0 1\n"
 *
 * A line with " = " has a question, a number, and perhaps bytes, in which \n and \xNN are escapes.
 * A negative number is an errno. Any other line begins a step, and names it. Within a step the
 * answers to one question are given in order. The last one holds until a step has another.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Where a tape is NULL, nothing is written or played. */
struct tape;

/* The file is private to its owner, since it will hold the targets' memory. */
MUST_CHECK struct error *tape_create(const char *path, struct tape **result);

/* The file may be compressed. The answers before its first step are there at once. */
MUST_CHECK struct error *tape_open(const char *path, struct tape **result);

/* Completes the file. Returns the first error in writing it, or in reading it. */
MUST_CHECK struct error *tape_finish(struct tape *tape);

void tape_destroy(struct tape *tape);
DEFINE_AUTO(tape);

/* If so, the caller must not ask the world itself. */
bool tape_is_playing(const struct tape *tape);

/*
 * Writes the answer to a question, which is `number` and `bytes`, and returns `number`. A tape that
 * is playing gives its own answer in their place, if it has one. `bytes` may be NULL.
 */
int64_t tape_exchange(struct tape *tape, int64_t number, struct buffer *bytes, const char *question,
		      ...) PRINTF_LIKE(4);

/* The number that `live` gives, or the tape's. It is 0 if the tape has none. */
#define TAPED(tape, live, ...) \
	tape_exchange((tape), tape_is_playing(tape) ? 0 : (int64_t)(live), NULL, __VA_ARGS__)

/* One thread at a time is between these two, so that its step can be played whole. */
void tape_begin_step(struct tape *tape, const char *name);
void tape_end_step(struct tape *tape);

/* Moves a tape that is playing on, and returns the name of its next step; NULL at the end. */
const char *tape_play_step(struct tape *tape);
