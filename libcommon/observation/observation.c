#include "observation/observation.h"

#include <string.h>

const char *gap_marker(enum gap_cause cause)
{
	static const char *const markers[] = { [GAP_LOST] = MARKER_LOST,
					       [GAP_KERNEL] = MARKER_KERNEL,
					       [GAP_UNSAMPLED] = MARKER_UNSAMPLED,
					       [GAP_SHORT_WAIT] = MARKER_SHORT_WAIT };

	return markers[cause];
}

/* What an attachment of `size` bytes takes of an observation's room. */
static size_t room_for(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

/* A zeroed observation, with `room` for attachments: the sum of their room_for(). */
static struct observation *allocate(enum observation_type type, int64_t time, int32_t pid,
				    int32_t tid, size_t room)
{
	/* The room is not cleared: it is mostly stack, about to be copied in. */
	struct observation *observation = memory_resize(NULL, 1, sizeof(*observation) + room);

	memset(observation, 0, sizeof(*observation));
	observation->type = type;
	observation->time = time;
	observation->pid = pid;
	observation->tid = tid;
	observation->size = sizeof(*observation);
	return observation;
}

struct observation *observation_create(enum observation_type type, int64_t time, int32_t pid,
				       int32_t tid)
{
	return allocate(type, time, pid, tid, 0);
}

/* Copies `size` bytes into the room, and returns them. `bytes` may be NULL if there are none. */
static void *attach(struct observation *observation, const void *bytes, size_t size)
{
	void *place = (char *)observation + observation->size;

	if (bytes)
		memcpy(place, bytes, size);
	observation->size += room_for(size);
	return place;
}

struct observation *observation_of_name(enum observation_type type, int64_t time, int32_t pid,
					int32_t tid, const char *name)
{
	size_t size = strlen(name) + 1;
	struct observation *observation = allocate(type, time, pid, tid, room_for(size));

	observation->comm = attach(observation, name, size);
	return observation;
}

struct observation *observation_of_mapping(int64_t time, int32_t pid, int32_t tid,
					   const struct observed_mapping *mapping)
{
	size_t path_size = strlen(mapping->path) + 1;
	size_t room = room_for(path_size) + room_for(mapping->build_id_size);
	struct observation *observation = allocate(OBSERVED_MAPPING, time, pid, tid, room);

	observation->mapping = *mapping;
	observation->mapping.path = attach(observation, mapping->path, path_size);
	observation->mapping.build_id =
		attach(observation, mapping->build_id, mapping->build_id_size);
	return observation;
}

static size_t text_room(const char *text)
{
	return text ? room_for(strlen(text) + 1) : 0;
}

static const char *attach_text(struct observation *observation, const char *text)
{
	return text ? attach(observation, text, strlen(text) + 1) : NULL;
}

struct observation *observation_of_sample(int64_t time, int32_t pid, int32_t tid,
					  const struct observed_sample *sample)
{
	size_t chain_size = (sample->kernel_depth + sample->user_depth) * sizeof(*sample->chain);
	size_t script_size = sample->script_depth * sizeof(*sample->script_frames);
	size_t registers_size = sample->registers ? sizeof(*sample->registers) : 0;
	size_t room = registers_size + chain_size + script_size + room_for(sample->stack.size) +
		      room_for(sample->continuation.size) + room_for(sample->moved_callers.size) +
		      text_room(sample->kernel_stack);

	for (size_t i = 0; i < sample->script_depth; i++)
		room += text_room(sample->script_frames[i].function) +
			text_room(sample->script_frames[i].file);

	struct observation *result = allocate(OBSERVED_SAMPLE, time, pid, tid, room);
	struct runtime_frame *frames = attach(result, sample->script_frames, script_size);
	struct observed_sample *copy = &result->sample;

	*copy = *sample;
	if (sample->registers)
		copy->registers = attach(result, sample->registers, registers_size);
	copy->chain = attach(result, sample->chain, chain_size);
	copy->stack.bytes = attach(result, sample->stack.bytes, sample->stack.size);
	copy->continuation.bytes =
		attach(result, sample->continuation.bytes, sample->continuation.size);
	copy->moved_callers.bytes =
		attach(result, sample->moved_callers.bytes, sample->moved_callers.size);
	copy->kernel_stack = attach_text(result, sample->kernel_stack);
	copy->script_frames = frames;
	for (size_t i = 0; i < sample->script_depth; i++) {
		frames[i].function = attach_text(result, frames[i].function);
		frames[i].file = attach_text(result, frames[i].file);
	}
	return result;
}

struct observation *observation_of_state(enum observation_type type, int64_t time, int32_t pid,
					 int32_t tid, enum thread_state state)
{
	struct observation *observation = observation_create(type, time, pid, tid);

	observation->state = state;
	return observation;
}

struct observation *observation_of_labels(int64_t time, int32_t pid, int32_t tid,
					  const struct observed_labels *labels)
{
	struct observation *observation =
		allocate(OBSERVED_LABELS, time, pid, tid, room_for(labels->size));

	observation->labels = *labels;
	observation->labels.records = attach(observation, labels->records, labels->size);
	return observation;
}

struct observation *observation_of_gap(int64_t time, int32_t pid, int32_t tid, enum gap_cause cause,
				       int64_t weight)
{
	return observation_of_sample(time, pid, tid,
				     &(struct observed_sample){ .gap = cause,
								.weight = weight,
								.state = STATE_RUNNING });
}

struct observation *observation_with_sample(const struct observation *observation,
					    const struct observed_sample *sample)
{
	struct observation *result = observation_of_sample(observation->time, observation->pid,
							   observation->tid, sample);

	result->cpu = observation->cpu;
	result->origin = observation->origin;
	return result;
}

struct observation *observation_as_lost(const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;

	return observation_with_sample(observation,
				       &(struct observed_sample){ .cause = seen->cause,
								  .gap = GAP_LOST,
								  .weight = seen->weight,
								  .count = seen->count,
								  .block = seen->block,
								  .state = seen->state });
}
