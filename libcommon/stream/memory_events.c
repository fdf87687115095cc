#include "stream/memory_events.h"

#include "base/hash.h"

const struct memory_event *memory_event_of(const struct header *header)
{
	static const struct memory_event events[] = {
		{ "alloc", "alloc_space", "allocated", false },
		{ "heap", "inuse_space", "held at the end", true },
		{ "heap-peak", "inuse_space", "held at the peak", true },
	};

	for (size_t i = 0; header->event && i < COUNT_OF(events); i++)
		if (!strcmp(header->event, events[i].name) && header_weighs_bytes(header))
			return &events[i];
	return NULL;
}

bool header_is_snapshot(const struct header *header)
{
	const struct memory_event *event = memory_event_of(header);

	return event && event->is_snapshot;
}

void snapshot_check_deinit(struct snapshot_check *check)
{
	dictionary_deinit(&check->moments);
}

struct error *snapshot_check_add(struct snapshot_check *check, const struct event *event)
{
	if (event->type == EVENT_BEGIN) {
		check->applies = header_is_snapshot(event->header);
		check->origin = time_add(event->header->wall_origin, -event->header->start);
	}
	if (event->type != EVENT_SAMPLE || !check->applies ||
	    event->sample.thread->pid == UNKNOWN_ID)
		return NULL;

	const struct thread *thread = event->sample.thread;
	uint64_t moment = (uint64_t)time_add(check->origin, event->sample.time) | 1; /* never 0 */
	union dictionary_value *known =
		DICTIONARY_AT(&check->moments, hash_text(0, thread->host), (uint64_t)thread->pid);

	if (known->number && known->number != moment)
		return error_advise(
			error_create("cannot add up the heaps of process %d at different times",
				     thread->pid),
			"Give one file, or see what has grown with prof-html --diff OLD NEW.");
	known->number = moment;
	return NULL;
}
