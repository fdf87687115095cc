#include "prof-record/sources/channel/reader.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/sources/channel/script_sample.h"
#include "prof-record/target/script_protocol.h"

enum { SEARCHES_A_DRAIN = 2 * PROFPIPE_MAX_SLOTS };

struct ring {
	const char *bytes;
	uint32_t size;
	uint32_t max_record; /* so much past the head may be half written */
	const uint32_t *head;
};

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
	return value < low ? low : value > high ? high : value;
}

/* Every word is read through this. A tape gives the answers to one name in order. */
static uint32_t load(const struct channel_reader *reader, const uint32_t *word, const char *name)
{
	return (uint32_t)TAPED(reader->listener->host->tape, LOAD(*word), "channel %" PRIu64 " %s",
			       reader->origin.id, name);
}

static void exchange_copy(struct channel_reader *reader)
{
	tape_exchange(reader->listener->host->tape, 0, &reader->copy, "channel %" PRIu64 " records",
		      reader->origin.id);
}

/* Copies what follows `position`, and moves that on. Returns false if some was overwritten. */
static bool copy_news(struct channel_reader *reader, struct ring ring, uint32_t *position)
{
	struct channel_listener *listener = reader->listener;
	uint32_t start = *position;
	uint32_t size = (*position = load(reader, ring.head, "head")) - start;
	uint32_t offset = start % ring.size;
	uint32_t first = MIN(size, ring.size - offset);

	reader->copy.size = 0;
	listener->is_filling_fast |= size > ring.size / 16;
	if (size > ring.size || size > listener->allowance)
		return false;
	listener->allowance -= size;
	buffer_add(&reader->copy, ring.bytes + offset, first);
	buffer_add(&reader->copy, ring.bytes, size - first);
	exchange_copy(reader);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return load(reader, ring.head, "head") - start <= ring.size - ring.max_record;
}

static struct cursor copied(const struct channel_reader *reader)
{
	return cursor_over(reader->copy.bytes, reader->copy.size);
}

/* A sampled thread has no other source to introduce it. */
static int32_t find_thread(struct channel_reader *reader, int32_t inner_tid, int64_t time)
{
	bool is_known = thread_ids_knows(&reader->threads, inner_tid);
	int32_t tid = thread_ids_find(&reader->threads, inner_tid);

	if (tid && !is_known && reader->listener->language)
		procfs_observe_thread(reader->listener->host, reader->origin.pid, tid, time,
				      reader->listener->queue);
	return tid;
}

static void push_labels(const struct channel_reader *reader, const struct slot_reader *slot,
			const uint8_t *records, size_t size)
{
	struct observed_labels labels = { reader->origin.id, reader->origin.clock_offset, records,
					  size };

	/* A full queue still takes labels, so it is for the reader to stop. */
	if (slot->tid &&
	    !queue_push(reader->listener->queue,
			observation_of_labels(slot->time, reader->origin.pid, slot->tid, &labels)))
		reader->listener->allowance = 0;
}

static void end_labels(const struct channel_reader *reader, struct slot_reader *slot)
{
	push_labels(reader, slot, NULL, 0);
	slot->tid = 0;
}

/* Pushes the copied records, those of one thread together, as of `earliest` or later. */
static void push_copied_labels(struct channel_reader *reader, struct slot_reader *slot,
			       int64_t earliest)
{
	struct cursor records = copied(reader);
	struct channel_record record;
	const uint8_t *start = records.next;

	for (bool has_more = channel_record_read(&records, &record); has_more;) {
		struct channel_record first = record;
		const uint8_t *end;

		do {
			end = records.next;
			slot->serial = record.serial;
			has_more = channel_record_read(&records, &record);
		} while (has_more && record.tid == first.tid);

		int64_t time = clamp(first.time - reader->origin.clock_offset, earliest,
				     host_now(reader->listener->host));
		int32_t tid = find_thread(reader, first.tid, time);
		slot->time = MAX(time, slot->time);
		if (tid != slot->tid)
			end_labels(reader, slot);
		slot->tid = tid;
		push_labels(reader, slot, start, (size_t)(end - start));
		start = end;
	}
}

/* Pushes labels that the log lacks. If they are changing, the log or the next drain has them. */
static void push_current_labels(struct channel_reader *reader, const struct profpipe_slot *shared,
				struct slot_reader *slot, int64_t now)
{
	uint32_t serial = load(reader, &shared->serial, "serial");
	struct profpipe_labels labels;

	if (serial == slot->serial || serial % 2 || reader->listener->allowance < sizeof(labels))
		return;
	reader->listener->allowance -= sizeof(labels);
	labels = shared->current;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (load(reader, &shared->serial, "serial") != serial ||
	    load(reader, &shared->head, "head") != slot->position)
		return;
	reader->copy.size = 0;
	if (labels.record.size <= sizeof(labels.text))
		buffer_add(&reader->copy, &labels, sizeof(labels.record) + labels.record.size);
	exchange_copy(reader);

	struct cursor records = copied(reader);
	struct channel_record record;

	if (channel_record_read(&records, &record))
		push_copied_labels(reader, slot, record.time ? 0 : now);
}

static void drain_slot(struct channel_reader *reader, size_t index, bool was_logged, int64_t now)
{
	const struct profpipe_slot *shared = &reader->channel->slots[index];
	struct slot_reader *slot = &reader->slots.items[index];
	struct ring ring = { shared->ring, sizeof(shared->ring), sizeof(shared->current),
			     &shared->head };

	if (copy_news(reader, ring, &slot->position) && was_logged) {
		push_copied_labels(reader, slot, 0);
	} else {
		/* No labels are better than wrong ones. */
		slot->time = MAX(reader->drained_at, slot->time);
		slot->serial = 0;
		end_labels(reader, slot);
		reader->listener->has_lost_labels = true;
	}
	push_current_labels(reader, shared, slot, now);
}

static void add_new_slots(struct channel_reader *reader)
{
	uint32_t count = load(reader, &reader->channel->slot_count, "slot_count");

	while (reader->slots.count < count && reader->slots.count < PROFPIPE_MAX_SLOTS)
		*PUSH(&reader->slots) = (struct slot_reader){ 0 };
}

/* No thread can have spent more time than there has been. */
static int64_t weigh(const struct channel_reader *reader, uint32_t periods, int64_t now)
{
	int64_t period = reader->listener->period;

	return clamp(periods * period, 0, now - reader->sampled_since + period);
}

static void push_gap(const struct channel_reader *reader, int32_t tid, enum gap_cause cause,
		     int64_t weight, int64_t time)
{
	if (!weight)
		return;

	struct observation *observation =
		observation_of_gap(time, reader->origin.pid, tid ? tid : UNKNOWN_ID, cause, weight);
	/* What keeps a thread from its next safe point for long is a wait. */
	if (cause == GAP_UNSAMPLED && reader->listener->counts_wall_time)
		observation->sample.state = STATE_BLOCKED;
	queue_push(reader->listener->queue, observation);
}

static void push_sample(struct channel_reader *reader, const struct channel_record *record)
{
	int64_t now = host_now(reader->listener->host);
	int64_t time = clamp(record->time - reader->origin.clock_offset, 0, now);
	int32_t tid = find_thread(reader, record->tid, time);
	uint32_t periods = 0;
	struct observation *observation = script_sample_observe(record, &periods);

	if (!observation)
		return;

	int32_t missed = (int32_t)(record->serial - periods - reader->periods_seen);
	reader->periods_seen = record->serial;
	if (missed > 0)
		push_gap(reader, 0, GAP_LOST, weigh(reader, (uint32_t)missed, now), time);
	observation->time = time;
	observation->pid = reader->origin.pid;
	observation->tid = tid ? tid : reader->origin.pid;
	if (observation->type == OBSERVED_SAMPLE)
		observation->sample.weight = weigh(reader, periods, now);
	if (observation->type == OBSERVED_COMM && !tid)
		free(observation);
	else
		queue_push(reader->listener->queue, observation);
}

static void drain_samples(struct channel_reader *reader)
{
	const struct profpipe_channel *channel = reader->channel;
	struct ring ring = { channel->samples, sizeof(channel->samples), PROFPIPE_MAX_SAMPLE,
			     &channel->sampling.head };
	struct channel_record record;

	/* What is lost shows in the serial of the next sample. */
	if (!copy_news(reader, ring, &reader->sample_position))
		return;
	for (struct cursor records = copied(reader); channel_record_read(&records, &record);)
		push_sample(reader, &record);
}

/* Returns the old one, which the target has cleared if it saw it run out. */
static uint32_t renew_lease(uint32_t *lease, uint32_t second)
{
	return __atomic_exchange_n(lease, second + PROFPIPE_LEASE_SECONDS, __ATOMIC_SEQ_CST);
}

/* A sampler works for one recorder at a time. */
static void engage_sampler(struct channel_reader *reader, uint32_t second, int64_t now)
{
	struct channel_listener *listener = reader->listener;
	struct profpipe_sampling *sampling = &reader->channel->sampling;
	bool is_resting = load(reader, &sampling->lease, "lease") <= second;

	listener->has_met_sampler = true;
	listener->has_met_failure |= load(reader, &sampling->has_failed, "has_failed") != 0;
	if (!is_resting && load(reader, &sampling->owner, "owner") != listener->owner) {
		listener->has_met_busy_sampler = true;
		reader->sampled_since = 0;
		return;
	}
	if (!reader->sampled_since) {
		/* A new process has not waited to be asked, and all of its samples are wanted. */
		bool has_begun = load(reader, &sampling->owner, "owner") == listener->owner;

		reader->sampled_since = has_begun ? listener->opened_at : now;
		reader->sample_position = has_begun ? 0 : load(reader, &sampling->head, "head");
		reader->periods_seen = 0;
	}
	STORE(sampling->period, listener->period);
	STORE(sampling->counts_wall_time, listener->counts_wall_time);
	STORE(sampling->owner, listener->owner);
	/* A recorder that has attached since, and found the sampler busy, has left its own. */
	reader->channel->invitation = listener->invitation;
	/* The lease may have run out since it was read. */
	if (!renew_lease(&sampling->lease, second) || is_resting)
		syscall(SYS_futex, &sampling->lease, FUTEX_WAKE, INT32_MAX);
	drain_samples(reader);
}

/* Time that threads have spent since they last came to a safe point is all that is known. */
static void release_sampler(struct channel_reader *reader)
{
	int64_t now = reader->drained_at;

	for (size_t i = 0; i < reader->slots.count; i++)
		push_gap(reader, reader->slots.items[i].tid, GAP_UNSAMPLED,
			 weigh(reader,
			       load(reader, &reader->channel->slots[i].unsampled, "unsampled"),
			       now),
			 now);
	/* Should the channel be announced once more, it is not read again from its start. */
	STORE(reader->channel->sampling.owner, 0);
	STORE(reader->channel->sampling.lease, 0);
}

static uint32_t second_of(const struct channel_reader *reader, int64_t time)
{
	return (uint32_t)((time + reader->origin.clock_offset) / SECOND);
}

bool channel_reader_has_sampler(const struct channel_reader *reader)
{
	return reader->listener->language &&
	       reader->listener->language ==
		       load(reader, &reader->channel->sampling.language, "language");
}

void channel_reader_drain(struct channel_reader *reader, int64_t now)
{
	struct profpipe_channel *channel = reader->channel;
	uint32_t second = second_of(reader, now);
	bool was_logged =
		tape_exchange(reader->listener->host->tape, renew_lease(&channel->lease, second),
			      NULL, "channel %" PRIu64 " lease of labels", reader->origin.id);

	reader->threads.searches_left = SEARCHES_A_DRAIN;
	add_new_slots(reader);
	for (size_t i = 0; i < reader->slots.count; i++)
		drain_slot(reader, i, was_logged, now);
	if (channel_reader_has_sampler(reader))
		engage_sampler(reader, second, now);
	reader->drained_at = now;
}

void channel_reader_review(struct channel_reader *reader, int64_t now)
{
	thread_ids_prune(&reader->threads);
	if (!reader->sampled_since)
		return;
	TABLE_FOR_EACH(entry, &reader->threads.known)
		procfs_observe_thread(reader->listener->host, reader->origin.pid,
				      (int32_t)entry->number, now, reader->listener->queue);
}

struct channel_reader *channel_reader_create(struct profpipe_channel *channel,
					     struct channel_origin origin,
					     struct channel_listener *listener, int64_t now)
{
	struct channel_reader *reader = memory_allocate(1, sizeof(*reader));

	*reader = (struct channel_reader){
		.channel = channel,
		.origin = origin,
		.listener = listener,
		.threads = { listener->host, origin.pid, .searches_left = SEARCHES_A_DRAIN },
		.drained_at = origin.is_new ? 0 : now,
	};
	reader->threads.inner_pid = (int32_t)load(reader, (const uint32_t *)&channel->pid, "pid");
	channel->invitation = listener->invitation;
	add_new_slots(reader);
	/* A new process takes a lease before a slot. The first drain must see if it has run out. */
	if (!origin.is_new || !reader->slots.count)
		renew_lease(&channel->lease, second_of(reader, now));
	for (size_t i = 0; !origin.is_new && i < reader->slots.count; i++) {
		reader->slots.items[i].position = load(reader, &channel->slots[i].head, "head");
		push_current_labels(reader, &channel->slots[i], &reader->slots.items[i], now);
	}
	return reader;
}

void channel_reader_destroy(struct channel_reader *reader)
{
	if (reader->sampled_since)
		release_sampler(reader);
	for (size_t i = 0; i < reader->slots.count; i++) {
		reader->slots.items[i].time = host_now(reader->listener->host);
		end_labels(reader, &reader->slots.items[i]);
	}
	munmap(reader->channel, sizeof(*reader->channel));
	thread_ids_deinit(&reader->threads);
	buffer_deinit(&reader->copy);
	free(reader->slots.items);
	free(reader);
}
