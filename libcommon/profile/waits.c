#include "profile/waits.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"

/* A wait that has had no piece for this long is over. */
#define LONGEST_SILENCE (10 * SECOND)

void wait_tracker_deinit(struct wait_tracker *tracker)
{
	dictionary_deinit(&tracker->recent);
	dictionary_deinit(&tracker->older);
}

static void forget_ended_waits(struct wait_tracker *tracker, int64_t now)
{
	if (llabs(now - tracker->recent_since) < LONGEST_SILENCE)
		return;
	dictionary_deinit(&tracker->older);
	tracker->older = tracker->recent;
	tracker->recent = (struct dictionary){ 0 };
	tracker->recent_since = now;
}

/* A hash of what the pieces of one wait have in common, besides their thread. */
static uint64_t hash_traits(const struct sample *sample)
{
	uint64_t hash =
		hash_number(sample->labels ? sample->labels->fingerprint : 0, sample->state);

	return hash_frames(hash, sample->frames, sample->depth);
}

/* The thread's last wait, or a zeroed one. Tasks share a thread, which has no tid. */
static struct wait *find_wait(struct wait_tracker *tracker, const struct thread *thread,
			      uint64_t traits)
{
	const uint64_t key[] = { tracker->recording_id, thread->fingerprint,
				 thread->tid == UNKNOWN_ID ? traits : 0 };
	union dictionary_value *known = dictionary_at(&tracker->recent, key, sizeof(key));

	if (!known->pointer) {
		const union dictionary_value *old =
			dictionary_find(&tracker->older, key, sizeof(key));

		known->pointer =
			arena_copy(&tracker->recent.arena, old ? old->pointer : &(struct wait){ 0 },
				   sizeof(struct wait));
	}
	return known->pointer;
}

/*
 * Times are whole microseconds, and a thread that runs between two waits takes longer than one.
 * Under ptrace, the second piece of a wait begins a little before the first has ended.
 * The pieces of tasks overlap only if two have one name.
 */
static bool continues(const struct wait *wait, const struct sample *piece, int64_t end)
{
	int64_t start = time_add(end, -(int64_t)piece->weight);

	return llabs(start - wait->end) < MICROSECOND ||
	       (wait->pieces == 1 && start < wait->end && end > wait->end &&
		piece->thread->tid != UNKNOWN_ID);
}

static const struct wait *add_piece(struct wait_tracker *tracker, const struct sample *piece)
{
	uint64_t traits = hash_traits(piece);
	struct wait *wait = find_wait(tracker, piece->thread, traits);
	int64_t end = time_add(tracker->line_origin, piece->time);

	tracker->has_gone_back |= wait->pieces && tracker->segment_origin < wait->segment_origin;
	if (wait->traits != traits || !continues(wait, piece, end))
		*wait = (struct wait){ .traits = traits };
	wait->segment_origin = tracker->segment_origin;
	wait->end = end;
	wait->length += piece->weight;
	wait->count += piece->count;
	wait->pieces++;
	return wait;
}

const struct wait *wait_tracker_add(struct wait_tracker *tracker, const struct event *event)
{
	const struct sample *sample = &event->sample;

	if (event->type == EVENT_BEGIN) {
		tracker->has_times = event->header->timed && header_weighs_time(event->header);
		tracker->recording_id = event->header->recording_id;
		tracker->segment_origin = event->header->clock_origin;
		tracker->line_origin = time_add(tracker->segment_origin, -event->header->start);
	} else if (event->type == EVENT_FLUSH) {
		forget_ended_waits(tracker, event->horizon);
	}
	if (event->type != EVENT_SAMPLE || !tracker->has_times || sample->state < STATE_RUNNABLE ||
	    sample->flags & (SAMPLE_ESTIMATED | SAMPLE_LOST) || sample->weight > MAX_TIME)
		return NULL;
	return add_piece(tracker, sample);
}
