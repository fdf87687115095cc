#include "prof-record/sources/channel/script_sample.h"

#include "prof-record/target/script_protocol.h"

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

struct observation *script_sample_observe(const struct channel_record *record, uint32_t *periods)
{
	struct cursor body = record->body;
	const char *marker = marker_of(record->flags);
	struct observed_sample sample = { .state = state_of(record->flags) };
	SCOPED(runtime_stack) stack = { 0 };
	size_t depth = 0;

	*periods = cursor_u32(&body);
	if (record->flags & SCRIPT_THREAD_NAME)
		return observation_of_name(OBSERVED_COMM, 0, 0, 0, cursor_string(&body));
	if (marker)
		*PUSH(&stack) = (struct runtime_frame){ .function = marker, .is_marker = true };
	for (; cursor_left(&body) && depth <= MAX_SCRIPT_DEPTH; depth++)
		*PUSH(&stack) = read_frame(&body);
	if (body.failed || depth > MAX_SCRIPT_DEPTH || !*periods)
		return NULL;
	if (depth) {
		sample.script_frames = stack.items;
		sample.script_depth = stack.count;
		sample.flags = OBSERVED_SCRIPT |
			       (record->flags & SCRIPT_SAMPLE_CUT ? OBSERVED_SCRIPT_CUT : 0);
	} else {
		sample.gap = GAP_UNSAMPLED;
	}
	return observation_of_sample(0, 0, 0, &sample);
}
