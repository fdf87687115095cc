#include "prof-record/sources/stitcher.h"

#include <stdlib.h>

#include "prof-record/sources/layout.h"
#include "unwind/idiom.h"

/* How much of the copy is read again, to be compared. */
enum { OVERLAP_SIZE = 4096 };

static void destroy_layout(struct layout *layout)
{
	layout_deinit(layout);
	free(layout);
}

void stitcher_deinit(struct stitcher *stitcher)
{
	TABLE_FOR_EACH(entry, &stitcher->layouts)
		destroy_layout(entry->pointer);
	table_deinit(&stitcher->layouts);
	buffer_deinit(&stitcher->bytes);
}

/* A new thread's stack may lie where the layout shows something else. */
static void note_change(struct stitcher *stitcher, const struct observation *observation)
{
	struct layout *layout = table_get(&stitcher->layouts, (uint32_t)observation->pid);

	if (!layout)
		return;
	layout->is_stale |= observation->type == OBSERVED_FORK;
	if (observation->type == OBSERVED_EXEC ||
	    (observation->type == OBSERVED_EXIT && observation->tid == observation->pid)) {
		table_remove(&stitcher->layouts, (uint32_t)observation->pid);
		destroy_layout(layout);
	}
}

static struct stack_copy read_stack(struct stitcher *stitcher,
				    const struct observation *observation, uint64_t sp)
{
	struct layout *layout = table_get(&stitcher->layouts, (uint32_t)observation->pid);

	if (!layout) {
		layout = memory_allocate(1, sizeof(*layout));
		layout->pid = observation->pid;
		table_put(&stitcher->layouts, (uint32_t)observation->pid, layout);
	}
	layout_refresh(layout, observation->tid, sp, observation->time);
	return layout_copy_stack(layout, observation->tid, sp, 0, &stitcher->bytes);
}

static struct stack_copy read_continuation(struct stitcher *stitcher,
					   const struct observation *observation)
{
	const struct stack_copy *copy = &observation->sample.stack;
	uint64_t interrupted_sp = idiom_interrupted_stack(arch_host(), copy, copy->address);

	if (interrupted_sp)
		return read_stack(stitcher, observation, interrupted_sp);

	struct stack_copy live = read_stack(stitcher, observation, copy->address);
	size_t overlap = copy->size < OVERLAP_SIZE ? copy->size : OVERLAP_SIZE;
	uint64_t start = copy->address + copy->size - overlap;
	struct cursor rest = stack_copy_at(&live, start);

	if (cursor_left(&rest) <= overlap)
		return (struct stack_copy){ 0 };
	return (struct stack_copy){ start, rest.next, cursor_left(&rest) };
}

struct observation *stitcher_extend(struct stitcher *stitcher, struct observation *observation)
{
	note_change(stitcher, observation);
	if (observation->type != OBSERVED_SAMPLE)
		return observation;
	observation->sample.flags |= OBSERVED_DEEP;
	/* An empty copy leaves nothing to compare. */
	if (!observation->sample.stack.size)
		return observation;

	struct observed_sample sample = observation->sample;
	sample.continuation = read_continuation(stitcher, observation);
	if (!sample.continuation.size)
		return observation;

	size_t kernel_size = sample.kernel_depth * sizeof(*sample.kernel_addresses);
	struct observation *extended = observation_create(
		OBSERVED_SAMPLE, observation->time, observation->pid, observation->tid,
		kernel_size + observation_room(sample.stack.size) +
			observation_room(sample.continuation.size));

	sample.kernel_addresses =
		observation_attach(extended, sample.kernel_addresses, kernel_size);
	sample.stack.bytes = observation_attach(extended, sample.stack.bytes, sample.stack.size);
	sample.continuation.bytes =
		observation_attach(extended, sample.continuation.bytes, sample.continuation.size);
	extended->sample = sample;
	free(observation);
	return extended;
}
