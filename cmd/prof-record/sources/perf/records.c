#include "prof-record/sources/perf/records.h"

#include <stdlib.h>

enum {
	TRACE_FLAGS_OFFSET = 2,
	TRACE_FLAGS_INTERRUPT = 0x08 | 0x10, /* hard or soft */
	/* At twice its limit the queue takes no more. The rings then fill, and the loss is counted.
	 */
	MAX_FULLNESS = 200,
	MAX_THROTTLED_TICKS = 2,
	PREFETCHED_SIZE = 2048,
	CACHE_LINE_SIZE = 64,
};

static void clear(struct perf_observation *room)
{
	free(TAKE(room->allocated));
	if (room->of_sample.copy)
		free((struct observation *)atomic_exchange(&room->of_sample.copy, NULL));
}

void perf_records_deinit(struct perf_records *records)
{
	clear(&records->for_lending);
	clear(&records->for_copying);
	preemption_destroy(records->preemption);
	perf_merge_deinit(&records->merge);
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

static struct observation *observe_sample(struct perf_records *records,
					  const struct merged_ring *merged, enum event_role role,
					  struct perf_observation *room)
{
	const struct perf_plan *plan = &records->merge.events->plan;
	const struct perf_record *record = &merged->scan.record;
	struct observed_sample *seen = &room->sample.seen;

	if (!perf_record_read_sample(record, &plan->layout, &room->sample))
		return NULL;
	/* The ring is cold, and a walk would wait for its lines one after another. */
	for (size_t offset = 0; offset < MIN(seen->stack.size, PREFETCHED_SIZE);
	     offset += CACHE_LINE_SIZE)
		__builtin_prefetch(seen->stack.bytes + offset);
	if (records->preemption && records->preemption->setup.reads_all)
		seen->flags |= OBSERVED_WHOLE_STACK;
	if (role == ROLE_SAMPLES || role == ROLE_SHORT_SAMPLES) {
		records->last_period =
			record->period ? record->period : plan->attributes[role].sample_period;
		seen->cause = plan->is_timer ? CAUSE_TIMER : CAUSE_GIVEN;
		seen->weight = (int64_t)records->last_period;
		seen->count = 1;
		if (records->preemption)
			preemption_complete(records->preemption, merged, seen);
	} else if (role == ROLE_WAKINGS) {
		read_waking(&room->sample, plan);
	} else if (record->tid > 0) {
		seen->cause = CAUSE_SWITCH;
		seen->late = records->preemption ? LATE_NOT_PREEMPTED : LATE_NONE;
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

static struct observation *observe_switch(struct perf_records *records,
					  const struct merged_ring *merged)
{
	const struct perf_record *record = &merged->scan.record;

	/* Others are there only to wake the source, or to prove a preemption. */
	if (merged->kind != SAMPLE_RING || !records->merge.events->plan.is_timer)
		return NULL;
	if (perf_record_state(record) != STATE_RUNNING) {
		struct observation *in_kernel =
			records->preemption ?
				preemption_take_kernel_sample(records->preemption, merged) :
				NULL;

		records->switches++;
		if (in_kernel)
			queue_push(records->merge.queue, in_kernel);
	}
	return perf_record_observe(record);
}

/* Whether the samples are all that tells how often the event has happened. */
static bool has_no_counter(const struct perf_events *events)
{
	return events->is_wide && !events->plan.is_timer;
}

static struct observation *observe_lost(struct perf_records *records,
					const struct merged_ring *merged)
{
	const struct perf_record *record = &merged->scan.record;
	uint64_t count = perf_record_lost_count(record);

	if (merged->kind != SAMPLE_RING)
		return NULL;
	perf_merge_push_loss(
		&records->merge, record->time,
		(struct observed_loss){ records->merge.refreshed_at, LOSS_OF_SAMPLES });
	if (!has_no_counter(records->merge.events))
		return NULL;

	struct observation *gap = observation_of_gap(record->time, UNKNOWN_ID, UNKNOWN_ID, GAP_LOST,
						     (int64_t)(count * records->last_period));

	gap->sample.count = count;
	return gap;
}

/* The kernel stops an event that samples too often, until its next tick. */
static struct observation *observe_throttling(struct perf_records *records,
					      const struct merged_ring *merged)
{
	struct perf_events *events = records->merge.events;
	const struct perf_record *record = &merged->scan.record;
	struct perf_record *throttle = &events->cpus[merged->cpu].throttle;
	int64_t longest = MAX_THROTTLED_TICKS * events->host->tick;

	if (merged->kind != SAMPLE_RING)
		return NULL;
	records->was_throttled = true;
	if (record->type == PERF_RECORD_THROTTLE) {
		*throttle = *record;
		perf_merge_push_loss(
			&records->merge, record->time,
			(struct observed_loss){ record->time + longest, LOSS_BY_THROTTLING });
		return NULL;
	}
	if (!has_no_counter(events) || !events->plan.counts_time || !throttle->time)
		return NULL;
	return observation_of_gap(record->time, throttle->pid, throttle->tid, GAP_UNSAMPLED,
				  MIN(record->time - throttle->time, longest));
}

/* Returns NULL if the ring's record tells the model nothing. */
static struct observation *observe(struct perf_records *records, const struct merged_ring *merged,
				   struct perf_observation *room)
{
	const struct perf_events *events = records->merge.events;
	const struct perf_record *record = &merged->scan.record;
	struct event_identity event = perf_events_identify(events, record->event_id);
	struct observation *observation = NULL;

	clear(room);
	if (record->type == PERF_RECORD_SAMPLE)
		observation = observe_sample(records, merged, event.role, room);
	else if (perf_record_is_switch(record))
		observation = room->allocated = observe_switch(records, merged);
	else if (record->type == PERF_RECORD_LOST)
		observation = room->allocated = observe_lost(records, merged);
	else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		observation = room->allocated = observe_throttling(records, merged);
	else
		observation = room->allocated = perf_record_observe(record);
	if (observation) {
		observation->cpu = (uint32_t)events->cpus[merged->cpu].number;
		observation->origin = event.origin;
	}
	return observation;
}

static void end_loan(struct perf_records *records)
{
	if (TAKE(records->lent))
		perf_merge_consume(&records->merge);
}

int64_t perf_records_refresh(struct perf_records *records, int64_t now, bool waits_for_readers)
{
	end_loan(records);
	if (records->preemption)
		preemption_collect(records->preemption);
	perf_merge_refresh(&records->merge, now);
	return records->preemption && waits_for_readers ?
		       preemption_horizon(records->preemption, now) :
		       now;
}

const struct observation *perf_records_lend(struct perf_records *records, int64_t horizon)
{
	end_loan(records);
	for (struct merged_ring *first; (first = perf_merge_first(&records->merge, horizon));
	     perf_merge_consume(&records->merge))
		if ((records->lent = observe(records, first, &records->for_lending)))
			break;
	return records->lent;
}

void perf_records_copy_out(struct perf_records *records, int64_t now)
{
	struct perf_merge *merge = &records->merge;
	struct perf_observation *room = &records->for_copying;

	if (records->lent == &records->for_lending.of_sample)
		records->lent->copy =
			observation_with_sample(records->lent, &records->lent->sample);

	int64_t horizon = perf_records_refresh(records, now, true);

	for (struct merged_ring *first; queue_fullness(merge->queue) < MAX_FULLNESS &&
					(first = perf_merge_first(merge, horizon));
	     perf_merge_consume(merge)) {
		const struct observation *observation = observe(records, first, room);

		if (observation)
			queue_push(merge->queue,
				   room->allocated ? TAKE(room->allocated) :
						     observation_with_sample(observation,
									     &observation->sample));
	}
}
