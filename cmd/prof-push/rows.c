#include "rows.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "clickhouse/store.h"

#define INTERVAL (STORE_ROW_SECONDS * SECOND)
#define LATEST_DATE (UINT32_MAX * SECOND) /* that a DateTime holds */

struct stack_sum {
	uint64_t stack;
	uint64_t count;
	uint64_t weight;
};

struct open_row {
	uint64_t key;
	struct sample first; /* its time is since the epoch, and it has no frames */
	int64_t last_time;
	uint64_t additions;
	struct table places; /* in `sums`, from 1, by stack id */
	struct {
		struct stack_sum *items;
		size_t count;
		size_t capacity;
	} sums;
};

static void open_row_destroy(struct open_row *row)
{
	table_deinit(&row->places);
	free(row->sums.items);
	free(row);
}

void row_builder_deinit(struct row_builder *builder)
{
	for (size_t i = 0; i < builder->open.count; i++)
		open_row_destroy(builder->open.items[i]);
	free(builder->open.items);
	table_deinit(&builder->by_key);
	buffer_deinit(&builder->finished);
}

/* The sample's labels with those of the command line, which win. */
static const struct label_set *join_labels(struct catalog *catalog, const struct label_set *own,
					   const struct text_list *given)
{
	struct label labels[2 * MAX_LABELS];
	size_t count = 0;

	for (; own && count < own->count; count++)
		labels[count] = own->labels[count];
	for (size_t i = 0; i < given->count; i++) {
		const char *text = given->items[i];
		size_t key_size = strcspn(text, "=");

		labels[count++] = (struct label){ catalog_text_from(catalog, text, key_size),
						  text + key_size + 1 };
	}
	return catalog_labels(catalog, labels, count);
}

/* The columns from `unit` to `label_values`, of which the column `context` is a hash. */
static void write_context(const struct row_builder *builder, const struct sample *sample,
			  struct buffer *context)
{
	SCOPED(catalog) catalog = { 0 };
	const struct text_list *given = &builder->options->labels;

	row_binary_add_text(context, builder->header->unit);
	buffer_add_byte(context, (uint8_t)builder->header->mode);
	row_binary_add_text(context, builder->header->event);
	row_binary_add_text(context, sample->thread->comm);
	buffer_add_byte(context, (uint8_t)sample->state);
	row_binary_add_text(context, sample->syscall);
	buffer_add_byte(context, (uint8_t)sample->flags);
	row_binary_add_labels(context, given->count ? join_labels(&catalog, sample->labels, given) :
						      sample->labels);
}

static int compare_sums(const void *first, const void *second)
{
	uint64_t left = ((const struct stack_sum *)first)->stack;
	uint64_t right = ((const struct stack_sum *)second)->stack;

	return (left > right) - (left < right);
}

/* The columns from `samples` on. */
static void write_sums(struct buffer *output, const struct stack_sum *sums, size_t count)
{
	struct stack_sum total = { 0 };

	for (size_t i = 0; i < count; i++) {
		total.count += sums[i].count;
		total.weight += sums[i].weight;
	}
	buffer_add_fixed(output, total.count, 8);
	buffer_add_fixed(output, total.weight, 8);
	buffer_add_uleb(output, count);
	for (size_t i = 0; i < count; i++)
		buffer_add_fixed(output, sums[i].stack, 8);
	buffer_add_uleb(output, count);
	for (size_t i = 0; i < count; i++)
		buffer_add_fixed(output, sums[i].count, 8);
	buffer_add_uleb(output, count);
	for (size_t i = 0; i < count; i++)
		buffer_add_fixed(output, sums[i].weight, 8);
}

static uint64_t row_id(const struct row_builder *builder, const struct open_row *row,
		       const char *host, uint64_t context)
{
	const struct thread *thread = row->first.thread;
	const uint64_t facts[] = { context, thread->recording_id, (uint64_t)thread->pid,
				   (uint64_t)thread->tid, (uint64_t)row->first.time };
	uint64_t id = hash_text(hash_text(hash_bytes(0, facts, sizeof(facts)), thread->host), host);

	/* Without times, only their content tells the rows of two segments apart. */
	if (!builder->header->timed)
		id = hash_bytes(id, row->sums.items, row->sums.count * sizeof(*row->sums.items));
	return id;
}

static void write_row(struct row_builder *builder, struct open_row *row, bool partial)
{
	const struct header *header = builder->header;
	const struct thread *thread = row->first.thread;
	const char *recorded_host = thread->host ? thread->host : header->host;
	const char *host = builder->options->host ? builder->options->host : recorded_host;
	struct buffer *output = &builder->finished;
	SCOPED(buffer) context = { 0 };

	/* In this order, neighbouring rows have long runs of ids in common, and compress well. */
	qsort(row->sums.items, row->sums.count, sizeof(*row->sums.items), compare_sums);
	write_context(builder, &row->first, &context);
	uint64_t context_id = hash_bytes(0, context.bytes, context.size);

	buffer_add_fixed(output, row_id(builder, row, host, context_id), 8);
	buffer_add_fixed(output, builder->dictionary->today, 2);
	buffer_add_fixed(output, 2 * row->additions + !partial, 8);
	row_binary_add_text(output, builder->options->service);
	buffer_add_fixed(output, (uint64_t)(row->first.time / SECOND), 4);
	buffer_add_fixed(output, (uint64_t)(row->last_time / SECOND), 4);
	row_binary_add_text(output, host);
	buffer_add_fixed(output, (uint32_t)thread->pid, 4);
	row_binary_add_text(output, header->backend);
	buffer_add_fixed(output, header->rate, 8);
	buffer_add_fixed(output, header->period, 8);
	buffer_add_byte(output, partial);
	buffer_add_fixed(output, context_id, 8);
	buffer_add(output, context.bytes, context.size);
	write_sums(output, row->sums.items, row->sums.count);
}

static void finish_rows_before(struct row_builder *builder, int64_t interval, bool partial)
{
	size_t kept = 0;

	for (size_t i = 0; i < builder->open.count; i++) {
		struct open_row *row = builder->open.items[i];

		if (row->first.time / INTERVAL >= interval) {
			builder->open.items[kept++] = row;
			continue;
		}
		write_row(builder, row, partial);
		table_remove(&builder->by_key, row->key);
		open_row_destroy(row);
	}
	builder->open.count = kept;
	builder->first_open_interval = interval;
}

static struct open_row *find_row(struct row_builder *builder, const struct sample *sample,
				 int64_t time)
{
	const struct thread *thread = sample->thread;
	const uint64_t facts[] = { (uint64_t)(time / INTERVAL),
				   thread->recording_id,
				   (uint64_t)thread->pid,
				   sample->labels ? sample->labels->fingerprint : 0,
				   sample->state,
				   sample->flags };
	uint64_t key = hash_text(hash_bytes(0, facts, sizeof(facts)), thread->comm);
	key = hash_text(hash_text(key, thread->host), sample->syscall);
	struct open_row *row = table_get(&builder->by_key, key);

	if (!row) {
		row = memory_allocate(1, sizeof(*row));
		row->key = key;
		table_put(&builder->by_key, key, row);
		*PUSH(&builder->open) = row;
	}
	return row;
}

static bool precedes_row(const struct open_row *row, const struct sample *sample, int64_t time)
{
	if (row->additions == 0)
		return true;
	return time != row->first.time ? time < row->first.time :
					 sample->thread->tid < row->first.thread->tid;
}

static struct error *add_sample(struct row_builder *builder, const struct sample *sample)
{
	const struct header *header = builder->header;
	int64_t time = time_add(builder->origin, header->timed ? sample->time : header->start);

	if (time < 0 || time >= LATEST_DATE)
		return error_create("a sample is dated outside the years 1970 to 2105");
	if (!totals_add(&builder->totals, sample))
		return totals_overflow();
	if (time / INTERVAL > builder->latest_interval)
		builder->latest_interval = time / INTERVAL;

	struct open_row *row = find_row(builder, sample, time);
	if (precedes_row(row, sample, time)) {
		row->first = *sample;
		row->first.time = time;
		row->first.frames = NULL;
	}
	row->last_time = time > row->last_time ? time : row->last_time;
	row->additions++;

	uint64_t stack = stack_dictionary_id(builder->dictionary, sample);
	uint64_t place = table_get_number(&row->places, stack);
	if (!place) {
		*PUSH(&row->sums) = (struct stack_sum){ .stack = stack };
		place = row->sums.count;
		table_put_number(&row->places, stack, place);
	}
	row->sums.items[place - 1].count += sample->count;
	row->sums.items[place - 1].weight += sample->weight;
	return NULL;
}

static void begin_segment(struct row_builder *builder, const struct header *header)
{
	builder->header = header;
	builder->origin = header->wall_origin ? time_add(header->wall_origin, -header->start) :
						builder->default_origin;
	builder->undated |= !header->wall_origin;
	builder->latest_interval = builder->first_open_interval = 0;
}

/* The latest rows stay open, so that there is always one to mark if the segment is cut. */
static void pass_horizon(struct row_builder *builder, int64_t horizon)
{
	int64_t interval = time_add(builder->origin, horizon) / INTERVAL;

	if (interval > builder->latest_interval)
		interval = builder->latest_interval;
	if (horizon > builder->header->start && interval > builder->first_open_interval)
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
		builder->partial |= event->end.partial;
		finish_rows_before(builder, INT64_MAX, event->end.partial);
	}
	return NULL;
}
