#include "rows.h"

#include <stdlib.h>

#include "base/clock.h"
#include "clickhouse/sip_hash.h"
#include "stream/memory_events.h"

#define INTERVAL (STORE_ROW_SECONDS * SECOND)
#define LATEST_DATE (UINT32_MAX * SECOND) /* that a DateTime holds */

struct open_row {
	struct buffer key;     /* what the input says of all its samples */
	struct buffer context; /* the columns from `unit` to `label_values`, with --label applied */
	char *host;
	uint64_t recording_id;
	int32_t pid;
	int32_t first_tid;
	int64_t first_time; /* since the epoch */
	int64_t last_time;
	uint64_t additions;
	struct table places; /* in `sums`, by stack id */
	LIST_OF(struct stack_sum) sums;
};

static void open_row_destroy(struct open_row *row)
{
	buffer_deinit(&row->key);
	buffer_deinit(&row->context);
	free(row->host);
	table_deinit(&row->places);
	free(row->sums.items);
	free(row);
}

void row_builder_deinit(struct row_builder *builder)
{
	for (size_t i = 0; i < builder->open.count; i++)
		open_row_destroy(builder->open.items[i]);
	free(builder->open.items);
	dictionary_deinit(&builder->by_key);
	dictionary_deinit(&builder->by_thread);
	catalog_deinit(&builder->texts);
	row_list_deinit(&builder->finished);
	push_mark_deinit(&builder->mark);
}

static uint64_t row_id(const struct open_row *row, bool timed)
{
	SCOPED(buffer) facts = { 0 };

	buffer_add(&facts, row->key.bytes, row->key.size);
	buffer_add_fixed(&facts, (uint64_t)row->first_time, 8);
	buffer_add_fixed(&facts, (uint32_t)row->first_tid, 4);
	/* An import does not say where it is from, so the options have to. */
	if (!row->recording_id) {
		row_binary_add_text(&facts, row->host);
		buffer_add(&facts, row->context.bytes, row->context.size);
	}
	/* Without times, only their content tells the rows of two segments apart. */
	if (!timed)
		stack_sums_write(&facts, row->sums.items, row->sums.count);
	return sip_hash(facts.bytes, facts.size);
}

static void write_row(struct row_builder *builder, struct open_row *row, bool partial)
{
	const struct header *header = &builder->header;

	/* In this order, neighbouring rows have long runs of ids in common, and compress well. */
	stack_sums_sort(row->sums.items, row->sums.count);

	const struct row_head head = {
		.id = row_id(row, header->timed),
		.pushed = builder->dictionary->today,
		.version = sample_row_version(row->additions, partial, builder->options->replace),
		.service = builder->options->service,
		.time = (uint32_t)(row->first_time / SECOND),
		.last = (uint32_t)(row->last_time / SECOND),
		.recording_id = row->recording_id,
		.host = row->host,
		.pid = row->pid,
		.backend = header->backend,
		.rate = header->rate,
		.period = header->period,
		.partial = partial ? ROW_OF_CUT_RECORDING : ROW_WHOLE,
		.context_id = sip_hash(row->context.bytes, row->context.size),
		.context = &row->context,
	};
	push_mark_add_row(&builder->mark, &head, row->additions);
	sample_row_write(&builder->finished, head, row->additions, row->sums.items,
			 row->sums.count);
}

/* An order that does not depend on that of the samples, since the first row names the push. */
static int compare_rows(const void *first, const void *second)
{
	const struct open_row *left = *(struct open_row *const *)first;
	const struct open_row *right = *(struct open_row *const *)second;

	return COMPARE(left->first_time, right->first_time)	?:
		       COMPARE(left->key.size, right->key.size) ?:
		       memcmp(left->key.bytes, right->key.bytes, left->key.size);
}

static void forget_threads(struct row_builder *builder)
{
	dictionary_deinit(&builder->by_thread);
	builder->latest = NULL;
}

static void finish_rows_before(struct row_builder *builder, int64_t interval, bool partial)
{
	size_t kept = 0;

	dictionary_deinit(&builder->by_key);
	forget_threads(builder);
	SORT_LIST(&builder->open, compare_rows);
	for (size_t i = 0; i < builder->open.count; i++) {
		struct open_row *row = builder->open.items[i];

		if (row->first_time / INTERVAL >= interval) {
			builder->open.items[kept++] = row;
			dictionary_at(&builder->by_key, row->key.bytes, row->key.size)->pointer =
				row;
		} else {
			write_row(builder, row, partial);
			open_row_destroy(row);
		}
	}
	builder->open.count = kept;
	builder->first_open_interval = interval;
}

/* As in "2026-03-01T14:00:00.250000Z", which sorts by time. */
static const char *spell_moment(struct catalog *catalog, int64_t since_epoch)
{
	struct tm fields;
	char date[32];

	strftime(date, sizeof(date), "%FT%T", gmtime_r(&(time_t){ since_epoch / SECOND }, &fields));
	AUTO_FREE char *text =
		text_format("%s.%06dZ", date, (int)(since_epoch % SECOND / MICROSECOND));

	return catalog_text(catalog, text);
}

/* The sample's labels with those of the command line, which win. `moment` may be NULL. */
static const struct label_set *join_labels(struct catalog *catalog, const struct label_set *own,
					   const struct text_list *given, const char *moment)
{
	struct label labels[2 * MAX_LABELS + 1];
	size_t count = 0;

	for (; own && count < own->count; count++)
		labels[count] = own->labels[count];
	for (size_t i = 0; i < given->count; i++) {
		const char *text = given->items[i];
		size_t key_size = strcspn(text, "=");

		labels[count++] = (struct label){ catalog_text_from(catalog, text, key_size),
						  text + key_size + 1 };
	}
	if (moment)
		labels[count++] = (struct label){ LABEL_HELD_AT, moment };
	return catalog_labels(catalog, labels, count);
}

static void write_context(struct buffer *context, const struct header *header,
			  const struct sample *sample, const struct label_set *labels)
{
	row_binary_add_text(context, header->unit);
	buffer_add_byte(context, (uint8_t)header->mode);
	row_binary_add_text(context, header->event);
	row_binary_add_text(context, sample->thread->comm);
	buffer_add_byte(context, (uint8_t)sample->state);
	row_binary_add_text(context, sample->syscall);
	buffer_add_byte(context, (uint8_t)sample->flags);
	row_binary_add_labels(context, labels);
}

static const char *recorded_host(const struct row_builder *builder, const struct thread *thread)
{
	const char *host = thread->host ? thread->host : builder->header.host;

	return host ? host : "";
}

/* In nanoseconds since the epoch. */
static int64_t date_of(const struct row_builder *builder, const struct sample *sample)
{
	return time_add(builder->origin,
			builder->header.timed ? sample->time : builder->header.start);
}

static struct open_row *open_row_create(const struct row_builder *builder,
					const struct sample *sample, const struct buffer *key)
{
	const struct push_options *options = builder->options;
	const struct thread *thread = sample->thread;
	struct open_row *row = memory_allocate(1, sizeof(*row));
	SCOPED(catalog) catalog = { 0 };
	const char *moment = header_is_snapshot(&builder->header) ?
				     spell_moment(&catalog, date_of(builder, sample)) :
				     NULL;

	buffer_add(&row->key, key->bytes, key->size);
	write_context(&row->context, &builder->header, sample,
		      options->labels.count || moment ?
			      join_labels(&catalog, sample->labels, &options->labels, moment) :
			      sample->labels);
	row->host = text_copy(options->host ? options->host : recorded_host(builder, thread));
	row->recording_id = thread->recording_id;
	row->pid = thread->pid;
	row->first_time = INT64_MAX;
	return row;
}

static struct open_row *find_row_by_key(struct row_builder *builder, const struct sample *sample,
					uint64_t interval)
{
	SCOPED(buffer) key = { 0 };

	buffer_add_fixed(&key, interval, 8);
	buffer_add_fixed(&key, sample->thread->recording_id, 8);
	buffer_add_fixed(&key, (uint32_t)sample->thread->pid, 4);
	row_binary_add_text(&key, recorded_host(builder, sample->thread));
	write_context(&key, &builder->header, sample, sample->labels);

	union dictionary_value *row = dictionary_at(&builder->by_key, key.bytes, key.size);
	if (!row->pointer) {
		row->pointer = open_row_create(builder, sample, &key);
		*PUSH(&builder->open) = row->pointer;
	}
	return row->pointer;
}

static struct open_row *find_row(struct row_builder *builder, const struct sample *sample,
				 uint64_t interval)
{
	const uint64_t key[] = { interval << 32 | (uint64_t)sample->state << 16 | sample->flags,
				 sample->thread->fingerprint,
				 sample->labels ? sample->labels->fingerprint : 0,
				 (uintptr_t)sample->syscall };

	if (builder->latest && !memcmp(dictionary_key(builder->latest), key, sizeof(key)))
		return builder->latest->pointer;

	union dictionary_value *row = dictionary_at(&builder->by_thread, key, sizeof(key));
	if (!row->pointer)
		row->pointer = find_row_by_key(builder, sample, interval);
	builder->latest = row;
	return row->pointer;
}

static struct error *add_sample(struct row_builder *builder, const struct sample *sample)
{
	int64_t time = date_of(builder, sample);
	int32_t tid = sample->thread->tid;

	if (time < 0 || time >= LATEST_DATE)
		return error_create("a sample is dated outside the years 1970 to 2105");
	if (!totals_add(&builder->totals, sample))
		return totals_overflow();
	builder->latest_interval = MAX(builder->latest_interval, time / INTERVAL);

	struct open_row *row = find_row(builder, sample, (uint64_t)(time / INTERVAL));
	if (time < row->first_time || (time == row->first_time && tid < row->first_tid)) {
		row->first_time = time;
		row->first_tid = tid;
	}
	row->last_time = MAX(time, row->last_time);
	row->additions++;
	builder->latest_date = time;

	uint64_t stack = stack_dictionary_id(builder->dictionary, sample);
	size_t index = table_index(&row->places, stack);

	if (index == row->sums.count)
		*PUSH(&row->sums) = (struct stack_sum){ .stack = stack };
	row->sums.items[index].count += sample->count;
	row->sums.items[index].weight += sample->weight;
	return NULL;
}

/*
 * A heap without samples gets a row without stacks, or a pull would take the heap before it. An
 * empty segment at the moment of the last sample is only the end of a snapshot that was split.
 */
static void add_empty_heap(struct row_builder *builder, int64_t end)
{
	const struct thread thread = { .recording_id = builder->header.recording_id,
				       .pid = UNKNOWN_ID };
	const struct sample sample = { .thread = &thread, .time = end };
	int64_t time = date_of(builder, &sample);

	if (time < 0 || time >= LATEST_DATE || llabs(time - builder->latest_date) < MILLISECOND)
		return;
	struct open_row *row = find_row_by_key(builder, &sample, (uint64_t)(time / INTERVAL));

	row->first_time = row->last_time = time;
	row->additions = 1;
}

static void finish_segment(struct row_builder *builder)
{
	finish_rows_before(builder, INT64_MAX, builder->segment_is_partial);
	builder->latest_interval = builder->first_open_interval = 0;
}

static void begin_segment(struct row_builder *builder, const struct header *header)
{
	if (builder->own_segments->count == 0 ||
	    table_get_number(builder->own_segments, (uint64_t)header->clock_origin))
		finish_segment(builder);
	forget_threads(builder); /* their keys point into the segment before */
	catalog_deinit(&builder->texts);
	builder->header = catalog_header(&builder->texts, header);
	builder->origin = header->wall_origin ? time_add(header->wall_origin, -header->start) :
						builder->default_origin;
	builder->undated |= !header->wall_origin;
}

/* The latest rows stay open, so that there is always one to mark if the segment is cut. */
static void pass_horizon(struct row_builder *builder, int64_t horizon)
{
	int64_t interval =
		MIN(time_add(builder->origin, horizon) / INTERVAL, builder->latest_interval);

	if (horizon > builder->header.start && interval > builder->first_open_interval)
		finish_rows_before(builder, interval, false);
}

struct error *row_builder_add(struct row_builder *builder, const struct event *event)
{
	if (event->type == EVENT_SAMPLE)
		return add_sample(builder, &event->sample);
	if (event->type == EVENT_BEGIN) {
		begin_segment(builder, event->header);
	} else if (event->type == EVENT_FLUSH) {
		pass_horizon(builder, event->horizon);
	} else if (event->type == EVENT_END) {
		if (header_is_snapshot(&builder->header) && !builder->open.count &&
		    !event->end.partial)
			add_empty_heap(builder, event->end.time);
		builder->segment_is_partial = event->end.partial;
		builder->partial |= event->end.partial;
	} else if (event->type == EVENT_DONE) {
		finish_segment(builder);
	}
	return NULL;
}
