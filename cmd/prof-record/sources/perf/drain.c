#include "prof-record/sources/perf/drain.h"

#include "base/clock.h"

enum {
	MAX_SWITCH_RECORD_SIZE = 128, /* with the notice of loss that may precede it */
	TRACE_FLAGS_OFFSET = 2,
	TRACE_FLAGS_INTERRUPT = 0x08 | 0x10, /* hard or soft */
};

static void read_waking(struct perf_drain *drain)
{
	struct observed_sample *seen = &drain->sample.seen;
	struct cursor *fields = &drain->sample.raw;

	cursor_seek(fields, TRACE_FLAGS_OFFSET);
	seen->flags = cursor_u8(fields) & TRACE_FLAGS_INTERRUPT ? OBSERVED_IN_INTERRUPT : 0;
	cursor_seek(fields, drain->events->plan.woken_offset);
	seen->woken = (int32_t)cursor_u32(fields);
	seen->cause = CAUSE_WAKING;
}

static struct observation *observe_sample(struct perf_drain *drain,
					  const struct perf_record *record, enum event_role role)
{
	const struct perf_plan *plan = &drain->events->plan;
	struct observed_sample *seen = &drain->sample.seen;

	if (!perf_record_read_sample(record, &plan->layout, &drain->sample))
		return NULL;
	if (role == ROLE_SAMPLES) {
		drain->last_period =
			record->period ? record->period : plan->attributes[role].sample_period;
		seen->cause = plan->is_timer ? CAUSE_TIMER : CAUSE_GIVEN;
		seen->weight = (int64_t)drain->last_period;
		seen->count = 1;
	} else if (role == ROLE_WAKINGS) {
		read_waking(drain);
	} else if (record->tid > 0) {
		seen->cause = CAUSE_SWITCH;
	} else {
		return NULL;
	}
	return observation_of_sample(record->time, record->pid, record->tid, seen);
}

static void push_loss(struct perf_drain *drain, int64_t time, bool is_total)
{
	struct observation *loss = observation_create(OBSERVED_LOSS, time, UNKNOWN_ID, UNKNOWN_ID);

	loss->loss = (struct observed_loss){ clock_now(), is_total };
	lane_push(drain->lane, loss);
}

/* Where there is a counter to hold the samples against, that tells more exactly what they lack. */
static void take_lost(struct perf_drain *drain, const struct perf_record *record)
{
	push_loss(drain, record->time, false);
	if (!drain->events->is_wide || drain->events->plan.is_timer)
		return;

	uint64_t count = perf_record_lost_count(record);
	struct observation *gap = observation_of_gap(record->time, UNKNOWN_ID, UNKNOWN_ID, GAP_LOST,
						     (int64_t)(count * drain->last_period));

	gap->sample.count = count;
	lane_push(drain->lane, gap);
}

static void take_record(struct perf_drain *drain, const struct perf_record *record, int cpu)
{
	uint64_t event = table_get_number(&drain->events->by_id, record->event_id);
	struct observation *observation = record->type == PERF_RECORD_SAMPLE ?
						  observe_sample(drain, record, event & UINT8_MAX) :
						  perf_record_observe(record);

	if (!observation)
		return;
	drain->switches +=
		observation->type == OBSERVED_SWITCH && observation->state != STATE_RUNNING;
	observation->cpu = (uint32_t)cpu;
	observation->origin = (uint32_t)(event >> 8);
	lane_push(drain->lane, observation);
}

/* Returns whether the ring was so full that switches have been lost. */
static bool drain_ring(struct perf_drain *drain, struct perf_cpu *cpu, size_t index)
{
	struct perf_ring *ring = &cpu->rings[index];
	struct perf_record record = { .time = drain->drained_at };

	if (!ring->size)
		return false;
	perf_ring_begin(ring);

	for (struct cursor bytes; perf_ring_peek(ring, &bytes); perf_ring_consume(ring, &bytes)) {
		if (!perf_record_parse(bytes, &drain->events->plan.layout, &record))
			continue;
		record.time += drain->clock_offset;
		if (record.type == PERF_RECORD_LOST && index == MAIN_RING)
			take_lost(drain, &record);
		else
			take_record(drain, &record, cpu->number);
	}

	/* The kernel tells of a loss only with the next record, and there may be none. */
	if (index != MAIN_RING || ring->least_room >= perf_events_sample_size(drain->events))
		return false;
	push_loss(drain, drain->drained_at, false);
	if (ring->least_room >= MAX_SWITCH_RECORD_SIZE)
		return false;
	push_loss(drain, record.time, true);
	return true;
}

void perf_drain_counter(struct perf_drain *drain)
{
	const struct perf_events *events = drain->events;

	/* The counter of a CPU's own timer goes on while the CPU is idle. */
	if (events->is_wide)
		return;
	int64_t total = perf_events_read_total(events);
	struct observation *counter =
		observation_create(OBSERVED_COUNTER, clock_now(), UNKNOWN_ID, UNKNOWN_ID);

	counter->total = total;
	lane_push(drain->lane, counter);
}

void perf_drain_rings(struct perf_drain *drain)
{
	struct perf_events *events = drain->events;
	int64_t now = clock_now();
	bool has_lost_switches = false;

	/* The stack of a switch comes just before its record, and the two may share a time. */
	for (size_t cpu = 0; cpu < events->cpu_count; cpu++)
		for (size_t ring = events->ring_count; ring--;)
			has_lost_switches |= drain_ring(drain, &events->cpus[cpu], ring);
	if (has_lost_switches)
		perf_drain_counter(drain);
	drain->drained_at = now;
}
