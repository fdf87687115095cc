#include "observer.h"

#include "event_name.h"

enum {
	RECORD_KSYMBOL = 17,
	MISC_FORK_OF_OLD_THREAD = 1 << 13,
	MISC_LOST_TO_FILTER = 1 << 15,
};

/* Records wait to be put in order until perf says that it is safe, or until they take this much. */
enum { MAX_WAITING_SIZE = 256 << 20 };

#define MAX_WEIGHT (INT64_C(1) << 48)

/* perf gives its sums of off-CPU time a time from here on, so that they sort last. */
#define OFF_CPU_TIME (MAX_TIME & ~INT64_C(0xffffffff))

static void push(struct observer *observer, struct observation *observation)
{
	observer->latest = MAX(observer->latest, observation->time);
	queue_push(observer->queue, observation);
}

static int64_t weight_of(uint64_t period)
{
	return (int64_t)MIN(MAX(period, 1), MAX_WEIGHT);
}

void observer_init(struct observer *observer)
{
	const struct perf_event_attr *chosen = &observer->chosen->attributes;

	observer->queue = queue_create((size_t)2 * MAX_WAITING_SIZE);
	observer->periods.description = observer->saved->description;
	observer->is_off_cpu = event_is_off_cpu(observer->chosen);
	observer->last_weight = weight_of(chosen->freq ? 1 : chosen->sample_period);
	push(observer, observation_of_name(OBSERVED_COMM, 0, 0, 0, "swapper"));
}

void observer_deinit(struct observer *observer)
{
	queue_destroy(observer->queue);
	free(observer->next);
	deferred_chains_deinit(&observer->deferred);
	periods_deinit(&observer->periods);
}

struct observation *observer_next(struct observer *observer, int64_t horizon)
{
	if (!observer->next)
		observer->next = queue_pop(observer->queue, horizon);
	if (observer->next && (deferred_chains_complete(&observer->deferred, &observer->next) ||
			       horizon == INT64_MAX))
		return TAKE(observer->next);
	return NULL;
}

/* Since version 6.16, perf has the thread, the time waited and the chain in the raw data. */
static bool read_off_cpu(struct observer *observer, struct perf_record *record, uint64_t *period)
{
	struct cursor raw = observer->sample.raw;

	observer->sample.seen.state = STATE_BLOCKED;
	if (record->time >= OFF_CPU_TIME)
		record->time = observer->latest;
	if (!cursor_left(&raw))
		return true;
	record->pid = (int32_t)cursor_u32(&raw);
	record->tid = (int32_t)cursor_u32(&raw);
	*period = cursor_u64(&raw);
	perf_sample_read_chain(&observer->sample, &raw);
	observer->sample.seen.flags &= ~(unsigned)OBSERVED_LEAF_ONLY;
	return !raw.failed;
}

/* Returns false if the sample is malformed. */
static bool observe_sample(struct observer *observer, const struct recorded_event *event,
			   struct perf_record record, uint64_t period)
{
	struct observed_sample *seen = &observer->sample.seen;
	struct perf_layout layout = event->layout;
	bool has_user_chain = (layout.sample_type & PERF_SAMPLE_CALLCHAIN) &&
			      !event->attributes.exclude_callchain_user;

	layout.arch = observer->saved->host.arch;
	if (!perf_record_read_sample(&record, &layout, &observer->sample))
		return false;
	if (!has_user_chain && !seen->registers && !(seen->flags & OBSERVED_CALL_SITES))
		seen->flags |= OBSERVED_LEAF_ONLY;
	if (observer->is_off_cpu && !read_off_cpu(observer, &record, &period))
		return false;
	seen->weight = observer->last_weight = weight_of(period);
	seen->count = 1;

	/* Old kernels give a thread that has been reaped the id of the idle task. */
	if (record.pid != 0 && record.tid == 0)
		record.tid = UNKNOWN_ID;
	push(observer, observation_of_sample(record.time, record.pid, record.tid, seen));
	return true;
}

static bool take_sample(struct observer *observer, struct recorded_event *event,
			const struct perf_record *record)
{
	periods_read(&observer->periods, event, record);
	for (size_t i = 0; i < observer->periods.count; i++) {
		const struct period *period = &observer->periods.items[i];

		if (period->event->is_taken &&
		    !observe_sample(observer, event, *record, period->amount))
			return false;
		period->event->samples++;
	}
	return true;
}

static void add_loss(struct observer *observer, struct recorded_event *event, int64_t time,
		     uint64_t count)
{
	if (!count || count >= (uint64_t)(MAX_WEIGHT / observer->last_weight))
		return;
	event->lost += count;

	/* Counts go on while samples are lost, so the next sample has their weight already. */
	if (!event->is_taken || event_has_counts(event))
		return;
	struct observation *gap = observation_of_gap(time, UNKNOWN_ID, UNKNOWN_ID, GAP_LOST,
						     (int64_t)count * observer->last_weight);

	gap->sample.count = count;
	push(observer, gap);
}

/* All events share a ring. The one that next finds room there tells of the loss. */
static void take_full_ring(struct observer *observer, struct recorded_event *event,
			   const struct perf_record *record)
{
	uint64_t count = perf_record_lost_count(record);

	if (event_is_dummy(event))
		event = observer->chosen;
	event->lost_by_records += count;
	add_loss(observer, event, record->time, count);
}

/*
 * The kernel writes this record when the processor drops samples. perf also writes some at the end,
 * without a time, which sum up what full rings have lost.
 */
static void take_lost_samples(struct observer *observer, struct recorded_event *event,
			      const struct perf_record *record)
{
	uint64_t count = perf_record_lost_count(record);

	if (record->misc & MISC_LOST_TO_FILTER)
		return;
	if (record->time)
		add_loss(observer, event, record->time, count);
	else if (!event_is_dummy(event))
		event->lost_by_totals += count;
}

void observer_finish(struct observer *observer)
{
	const struct description *description = observer->saved->description;

	for (size_t i = 0; i < description->events.count; i++) {
		struct recorded_event *event = &description->events.items[i];

		if (event->lost_by_totals > event->lost_by_records)
			add_loss(observer, event, observer->latest,
				 event->lost_by_totals - event->lost_by_records);
	}
}

static void take_mapping(struct observer *observer, const struct perf_record *record,
			 const struct observation *given)
{
	struct observed_mapping mapping = given->mapping;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const struct recorded_build_id *id =
		description_find_build_id(observer->saved->description, mapping.path);

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (mode == PERF_RECORD_MISC_KERNEL || given->pid <= 0) {
		saved_kernel_add_mapping(observer->saved, &mapping);
		return;
	}
	if (id && !mapping.build_id_size) {
		mapping.build_id = id->bytes;
		mapping.build_id_size = id->size;
	}
	push(observer, observation_of_mapping(given->time, given->pid, given->tid, &mapping));
}

static bool is_of_use(const struct observer *observer, const struct perf_record *record,
		      const struct observation *observation)
{
	if (observation->type == OBSERVED_SWITCH)
		return false;

	/* perf makes up a fork for each thread that it finds running, and lists its mappings. */
	if (observation->type == OBSERVED_FORK && (record->misc & MISC_FORK_OF_OLD_THREAD))
		return false;

	/* The sums of off-CPU time come last, and need the names and mappings of every thread. */
	if (observation->type == OBSERVED_EXIT && observer->is_off_cpu)
		return false;

	/* Threads outside perf's pid namespace have the id 0 too, and must not end or rename it. */
	return observation->tid != 0;
}

static void take_sideband_record(struct observer *observer, const struct perf_record *record)
{
	AUTO_FREE struct observation *observation = perf_record_observe(record);

	if (!observation)
		return;
	if (observation->type == OBSERVED_EXIT)
		deferred_chains_note_exit(&observer->deferred, observation->tid, observation->time);
	if (observation->type == OBSERVED_MAPPING)
		take_mapping(observer, record, observation);
	else if (is_of_use(observer, record, observation))
		push(observer, TAKE(observation));
}

struct error *observer_take(struct observer *observer, struct cursor bytes)
{
	struct perf_record record;
	struct recorded_event *event =
		description_parse(observer->saved->description, bytes, &record);

	if (record_type(bytes) == PERF_RECORD_SAMPLE)
		return event && take_sample(observer, event, &record) ?
			       NULL :
			       error_create("it is damaged: a sample is shorter than its fields");
	if (!event)
		return NULL;
	if (record.type == PERF_RECORD_LOST)
		take_full_ring(observer, event, &record);
	else if (record.type == PERF_RECORD_LOST_SAMPLES)
		take_lost_samples(observer, event, &record);
	else if (record.type == RECORD_KSYMBOL)
		saved_kernel_add_symbol(observer->saved, record.body);
	else if (record.type == RECORD_CALLCHAIN_DEFERRED)
		deferred_chains_add(&observer->deferred, &record, &observer->sample);
	else
		take_sideband_record(observer, &record);
	return NULL;
}
