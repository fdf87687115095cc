#include "prof-record/sources/channel/record.h"

#include "prof-record/target/script_protocol.h"

bool channel_record_read(struct cursor *records, struct channel_record *record)
{
	uint32_t size = cursor_u32(records);

	record->tid = (int32_t)cursor_u32(records);
	record->serial = cursor_u32(records);
	record->flags = cursor_u32(records);
	record->time = (int64_t)(cursor_u64(records) & MAX_TIME);
	record->body = cursor_slice(records, size);
	return !records->failed;
}

static struct runtime_frame read_frame(struct cursor *frames)
{
	struct runtime_frame frame = { 0 };

	frame.line = cursor_u32(frames);
	frame.start_line = cursor_u32(frames);
	frame.function = cursor_string(frames);
	frame.file = cursor_string(frames);
	if (!*frame.function)
		frame.function = "[unknown]";
	if (!*frame.file)
		frame.file = NULL;
	return frame;
}

static bool count_frames(struct cursor frames, size_t *count)
{
	for (*count = 0; cursor_left(&frames); ++*count)
		read_frame(&frames);
	return !frames.failed && *count <= MAX_SCRIPT_DEPTH;
}

static enum thread_state state_of(uint32_t flags)
{
	if (flags & SCRIPT_SAMPLE_RUNNING)
		return STATE_RUNNING;
	return flags & SCRIPT_SAMPLE_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE;
}

static const char *marker_of(uint32_t flags)
{
	if (flags & SCRIPT_SAMPLE_COLLECTING)
		return MARKER_GC;
	return flags & SCRIPT_SAMPLE_AWAITS_LOCK ? MARKER_OTHER_THREAD : NULL;
}

struct observation *channel_record_observe(const struct channel_record *record, uint32_t *periods)
{
	struct cursor body = record->body;
	const char *marker = marker_of(record->flags);
	size_t depth = 0;

	*periods = cursor_u32(&body);
	if (record->flags & SCRIPT_THREAD_NAME)
		return observation_of_name(OBSERVED_COMM, 0, 0, 0, cursor_string(&body));
	if (!count_frames(body, &depth) || !*periods)
		return NULL;
	if (!depth) {
		struct observation *gap = observation_of_gap(0, 0, 0, GAP_UNSAMPLED, 0);

		gap->sample.state = state_of(record->flags);
		return gap;
	}
	depth += marker != NULL;

	size_t size = cursor_left(&body);
	size_t frames_size = depth * sizeof(struct runtime_frame);
	struct observation *observation = observation_create(
		OBSERVED_SAMPLE, 0, 0, 0, observation_room(frames_size) + observation_room(size));
	struct runtime_frame *frames = observation_attach(observation, NULL, frames_size);
	struct cursor copy = cursor_over(observation_attach(observation, body.next, size), size);

	observation->sample = (struct observed_sample){
		.script_frames = frames,
		.script_depth = depth,
		.state = state_of(record->flags),
		.flags = OBSERVED_SCRIPT |
			 (record->flags & SCRIPT_SAMPLE_CUT ? OBSERVED_SCRIPT_CUT : 0),
	};
	if (marker)
		*frames++ = (struct runtime_frame){ .function = marker, .is_marker = true };
	while (cursor_left(&copy))
		*frames++ = read_frame(&copy);
	return observation;
}
