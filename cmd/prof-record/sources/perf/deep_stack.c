#include "prof-record/sources/perf/deep_stack.h"

#include <stdlib.h>

#include "prof-record/host/proc_maps.h"
#include "unwind/idiom.h"

/* How much of the copy is read again, to be compared. */
enum { OVERLAP_SIZE = 4096 };

static void destroy_maps(struct proc_maps *maps)
{
	proc_maps_deinit(maps);
	free(maps);
}

void stitcher_deinit(struct stitcher *stitcher)
{
	TABLE_FOR_EACH(entry, &stitcher->maps_by_pid)
		destroy_maps(entry->pointer);
	table_deinit(&stitcher->maps_by_pid);
	buffer_deinit(&stitcher->bytes);
}

/* A new thread's stack may lie where the maps shows something else. */
static void note_change(struct stitcher *stitcher, const struct observation *observation)
{
	struct proc_maps *maps = table_get(&stitcher->maps_by_pid, (uint32_t)observation->pid);

	if (!maps)
		return;
	maps->is_stale |= observation->type == OBSERVED_FORK;
	if (observation->type == OBSERVED_EXEC ||
	    (observation->type == OBSERVED_EXIT && observation->tid == observation->pid)) {
		table_remove(&stitcher->maps_by_pid, (uint32_t)observation->pid);
		destroy_maps(maps);
	}
}

static struct stack_copy read_stack(struct stitcher *stitcher,
				    const struct observation *observation, uint64_t sp)
{
	struct proc_maps *maps = table_get(&stitcher->maps_by_pid, (uint32_t)observation->pid);

	if (!maps) {
		maps = memory_allocate(1, sizeof(*maps));
		maps->pid = observation->pid;
		table_put(&stitcher->maps_by_pid, (uint32_t)observation->pid, maps);
	}
	proc_maps_refresh(maps, observation->tid, sp, observation->time);
	return proc_maps_copy_stack(maps, observation->tid, sp, 0, &stitcher->bytes);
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
