/* Turns the rings' records into observations, in time order. A sample's stack stays in its ring. */
#include <sys/eventfd.h>

#include "prof-record/sources/perf/source.h"

enum {
	TRACE_FLAGS_OFFSET = 2,
	TRACE_FLAGS_INTERRUPT = 0x08 | 0x10, /* hard or soft */
	/* Past this the queue takes no more. The rings then fill, and the loss is counted. */
	MAX_FULLNESS = 200,
	MAX_THROTTLED_TICKS = 2,
	PREFETCHED_SIZE = 2048,
	CACHE_LINE_SIZE = 64,
};

void perf_observation_clear(struct perf_observation *room)
{
	free(TAKE(room->allocated));
	if (room->of_sample.copy)
		free((struct observation *)atomic_exchange(&room->of_sample.copy, NULL));
}

static void read_waking(struct perf_sample *sample, const struct perf_plan *plan)
{
	struct observed_sample *seen = &sample->seen;

	cursor_seek(&sample->raw, TRACE_FLAGS_OFFSET);
	seen->flags = cursor_u8(&sample->raw) & TRACE_FLAGS_INTERRUPT ? OBSERVED_IN_INTERRUPT : 0;
	cursor_seek(&sample->raw, plan->woken_offset);
	seen->woken = (int32_t)cursor_u32(&sample->raw);
	seen->cause = CAUSE_WAKING;
}

static struct observation *observe_sample(struct perf_source *perf, const struct cpu_ring *ring,
					  enum event_role role, struct perf_observation *room)
{
	const struct perf_plan *plan = &perf->plan;
	const struct perf_record *record = &ring->scan.record;
	struct observed_sample *seen = &room->sample.seen;

	if (!perf_record_read_sample(record, &plan->layout, &room->sample))
		return NULL;
	/* The ring is not in the cache, and the unwinder would miss its lines one after another. */
	for (size_t offset = 0; offset < MIN(seen->stack.size, PREFETCHED_SIZE);
	     offset += CACHE_LINE_SIZE)
		__builtin_prefetch(seen->stack.bytes + offset);
	if (perf->readers.reads_all)
		seen->flags |= OBSERVED_WHOLE_STACK;
	if (role_takes_samples(role)) {
		perf->last_period = record->period ?: plan->attributes[role].sample_period;
		seen->cause = plan->is_timer ? CAUSE_TIMER : CAUSE_GIVEN;
		seen->weight = (int64_t)perf->last_period;
		seen->count = 1;
		preemption_complete(perf, ring, seen);
	} else if (role == ROLE_WAKINGS) {
		read_waking(&room->sample, plan);
	} else if (record->tid > 0) {
		seen->cause = CAUSE_SWITCH;
		seen->late = plan->has_readers ? LATE_NOT_PREEMPTED : LATE_NONE;
	} else {
		return NULL;
	}
	room->of_sample.type = OBSERVED_SAMPLE;
	room->of_sample.time = record->time;
	room->of_sample.pid = record->pid;
	room->of_sample.tid = record->tid;
	room->of_sample.sample = *seen;
	return &room->of_sample;
}

static struct observation *observe_switch(struct perf_source *perf, const struct cpu_ring *ring)
{
	/* Without a timer, switches are there only to prove a preemption. */
	if (!perf->plan.is_timer)
		return NULL;
	if (perf_record_state(&ring->scan.record) != STATE_RUNNING) {
		perf->switches++;
		preemption_push_kernel_sample(perf, ring);
	}
	return perf_record_observe(&ring->scan.record);
}

/* Whether the samples are all that tells how often the event has happened. */
static bool has_no_counter(const struct perf_plan *plan)
{
	return plan->is_wide && !plan->is_timer;
}

static struct observation *observe_lost(struct perf_source *perf, const struct perf_record *record)
{
	uint64_t count = perf_record_lost_count(record);

	perf_push_loss(perf, LOSS_OF_SAMPLES, record->time, perf->refreshed_at);
	if (!has_no_counter(&perf->plan))
		return NULL;

	struct observation *gap = observation_of_gap(record->time, UNKNOWN_ID, UNKNOWN_ID, GAP_LOST,
						     (int64_t)(count * perf->last_period));

	gap->sample.count = count;
	return gap;
}

/* The kernel stops an event that samples too often, until its next tick. */
static struct observation *observe_throttling(struct perf_source *perf, const struct cpu_ring *ring)
{
	const struct perf_record *record = &ring->scan.record;
	struct perf_record *throttle = &ring->cpu->throttle;
	int64_t longest = MAX_THROTTLED_TICKS * perf->host->tick;

	perf->was_throttled = true;
	if (record->type == PERF_RECORD_THROTTLE) {
		*throttle = *record;
		perf_push_loss(perf, LOSS_BY_THROTTLING, record->time, record->time + longest);
		return NULL;
	}
	if (!has_no_counter(&perf->plan) || !perf->plan.counts_time || !throttle->time)
		return NULL;
	return observation_of_gap(record->time, throttle->pid, throttle->tid, GAP_UNSAMPLED,
				  MIN(record->time - throttle->time, longest));
}

/* Switches, losses and throttling are of interest only in the ring of the samples. */
static struct observation *observe_other(struct perf_source *perf, const struct cpu_ring *ring)
{
	const struct perf_record *record = &ring->scan.record;
	bool is_of_samples = ring->kind == SAMPLE_RING;

	if (perf_record_is_switch(record))
		return is_of_samples ? observe_switch(perf, ring) : NULL;
	if (record->type == PERF_RECORD_LOST)
		return is_of_samples ? observe_lost(perf, record) : NULL;
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		return is_of_samples ? observe_throttling(perf, ring) : NULL;
	return perf_record_observe(record);
}

/* Returns NULL if the ring's record tells the model nothing. */
static struct observation *observe(struct perf_source *perf, const struct cpu_ring *ring,
				   struct perf_observation *room)
{
	static const struct perf_event unknown = { .role = ROLE_SAMPLES };
	uint64_t place = table_get_number(&perf->events_by_id, ring->scan.record.event_id);
	const struct perf_event *event = place ? &perf->events.items[place - 1] : &unknown;
	struct observation *observation = NULL;

	perf_observation_clear(room);
	if (ring->scan.record.type == PERF_RECORD_SAMPLE)
		observation = observe_sample(perf, ring, event->role, room);
	else
		observation = room->allocated = observe_other(perf, ring);
	if (observation) {
		observation->cpu = (uint32_t)ring->cpu->number;
		observation->origin = event->origin;
	}
	return observation;
}

static void end_loan(struct perf_source *perf)
{
	if (TAKE(perf->lent))
		perf_merge_consume(perf);
}

void perf_records_refresh(struct perf_source *perf, int64_t now)
{
	end_loan(perf);
	/* Snapshots are collected first, so that the refresh sees the records that prove them. */
	if (perf->plan.has_readers) {
		eventfd_read(perf->readers.ring_is_filling, &(eventfd_t){ 0 });
		for (struct perf_cpu *cpu = perf->cpus; cpu < perf->cpus + perf->cpu_count; cpu++)
			cpu->served = cpu_reader_collect(&cpu->reader, &cpu->snapshots);
	}
	perf_merge_refresh(perf, now);
}

const struct observation *perf_records_lend(struct observation_source *source, int64_t horizon)
{
	struct perf_source *perf = CONTAINER_OF(source, struct perf_source, source);

	end_loan(perf);
	for (struct cpu_ring *first; (first = time_heap_first(&perf->heap, horizon));
	     perf_merge_consume(perf))
		if ((perf->lent = observe(perf, first, &perf->for_lending)))
			break;
	return perf->lent;
}

void perf_records_copy_out(struct perf_source *perf, int64_t now)
{
	struct queue *queue = perf->setup->queue;
	struct perf_observation *room = &perf->for_copying;

	if (perf->lent == &perf->for_lending.of_sample)
		perf->lent->copy = observation_with_sample(perf->lent, &perf->lent->sample);
	perf_records_refresh(perf, now);

	int64_t horizon = preemption_horizon(perf, now);

	for (struct cpu_ring *first; queue_fullness(queue) < MAX_FULLNESS &&
				     (first = time_heap_first(&perf->heap, horizon));
	     perf_merge_consume(perf)) {
		const struct observation *seen = observe(perf, first, room);

		if (room->allocated)
			queue_push(queue, TAKE(room->allocated));
		else if (seen)
			queue_push(queue, observation_with_sample(seen, &seen->sample));
	}
}
