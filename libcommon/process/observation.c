#include "process/observation.h"

#include <string.h>

struct observation *observation_create(enum observation_type type, int64_t time, int32_t pid,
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

void *observation_attach(struct observation *observation, const void *bytes, size_t size)
{
	void *place = (char *)observation + observation->size;

	if (bytes)
		memcpy(place, bytes, size);
	observation->size += observation_room(size);
	return place;
}

struct observation *observation_of_name(enum observation_type type, int64_t time, int32_t pid,
					int32_t tid, const char *name)
{
	size_t size = strlen(name) + 1;
	struct observation *observation =
		observation_create(type, time, pid, tid, observation_room(size));

	observation->comm = observation_attach(observation, name, size);
	return observation;
}

struct observation *observation_of_mapping(int64_t time, int32_t pid, int32_t tid,
					   const struct observed_mapping *mapping)
{
	size_t path_size = strlen(mapping->path) + 1;
	size_t room = observation_room(path_size) + observation_room(mapping->build_id_size);
	struct observation *observation =
		observation_create(OBSERVED_MAPPING, time, pid, tid, room);

	observation->mapping = *mapping;
	observation->mapping.path = observation_attach(observation, mapping->path, path_size);
	observation->mapping.build_id =
		observation_attach(observation, mapping->build_id, mapping->build_id_size);
	return observation;
}

struct observation *observation_of_sweep(int64_t time, int32_t pid,
					 const struct observed_sweep *sweep)
{
	size_t size = sweep->count * sizeof(*sweep->tids);
	struct observation *observation =
		observation_create(OBSERVED_SWEEP, time, pid, UNKNOWN_ID, observation_room(size));

	observation->sweep = *sweep;
	observation->sweep.tids = observation_attach(observation, sweep->tids, size);
	return observation;
}

struct observation *observation_of_labels(int64_t time, int32_t pid, int32_t tid,
					  const struct observed_labels *labels)
{
	struct observation *observation =
		observation_create(OBSERVED_LABELS, time, pid, tid, observation_room(labels->size));

	observation->labels = *labels;
	observation->labels.records =
		observation_attach(observation, labels->records, labels->size);
	return observation;
}

struct observation *observation_of_gap(int64_t time, int32_t pid, int32_t tid, enum gap_cause cause,
				       uint64_t weight)
{
	struct observation *observation = observation_create(OBSERVED_GAP, time, pid, tid, 0);

	observation->gap = (struct observed_gap){ .cause = cause, .weight = weight };
	return observation;
}

uint64_t observation_weight(const struct observation *observation)
{
	switch (observation->type) {
	case OBSERVED_SAMPLE:
		return observation->sample.weight;
	case OBSERVED_SWEEP:
		return observation->sweep.weight * observation->sweep.count;
	case OBSERVED_GAP:
		return observation->gap.weight;
	default:
		return 0;
	}
}
