#include "answers.h"

#include <stdlib.h>

#include "base/clock.h"
#include "stream/writer.h"

/* The server's sums wrap around at 2^64. This is a little less, for the rounding of a double. */
#define LARGEST_TOTAL 1.8e19

struct pulled_context {
	const char *comm;
	const char *syscall;
	const struct label_set *labels;
	enum thread_state state;
	unsigned flags;
};

struct pulled_stack {
	const uint64_t *frame_ids; /* NULL until the server has given them */
	size_t depth;
};

struct pulled_sum {
	const struct pulled_context *context;
	const struct pulled_stack *stack;
	const struct thread *thread;
	uint32_t second;
	uint64_t count;
	uint64_t weight;
};

/* Stands for a frame until the server has given it. */
static const struct frame awaited_frame;

void pull_answers_deinit(struct pull_answers *answers)
{
	free(answers->stack_ids.items);
	free(answers->frame_ids.items);
	catalog_deinit(&answers->catalog);
	table_deinit(&answers->contexts);
	table_deinit(&answers->stacks);
	table_deinit(&answers->frames);
	free(answers->sums.items);
}

/* Keeps what all rows agree on. A catalog holds each text once, so equal ones are the same. */
static struct error *merge_header(struct header *own, const struct header *other)
{
	if (!own->unit)
		*own = *other;
	TRY(error_advise(header_check_alike(own, other),
			 "Choose one with --mode, --event or --unit; --list shows what there is."));
	if (own->period != other->period)
		own->rate = own->period = 0;
	own->mode = own->mode ? own->mode : other->mode;
	own->event = own->event ? own->event : other->event;
	own->backend = own->backend == other->backend ? own->backend : NULL;
	own->host = own->host == other->host ? own->host : NULL;
	return NULL;
}

static void read_extent(struct pull_answers *answers, struct cursor *row)
{
	uint32_t first = cursor_u32(row);
	uint32_t last = cursor_u32(row);
	double total;

	answers->has_partial_rows |= cursor_u8(row) != 0;
	cursor_copy(row, sizeof(total), &total);
	answers->largest_total += total;
	if (!answers->header.unit || first < answers->first_time)
		answers->first_time = first;
	answers->last_time = MAX(answers->last_time, last);
}

static struct error *read_context(struct pull_answers *answers, struct cursor *row)
{
	struct catalog *catalog = &answers->catalog;
	struct pulled_context *context = arena_allocate(&catalog->arena, 1, sizeof(*context));
	struct header header = { 0 };

	table_put(&answers->contexts, cursor_u64(row), context);
	header.unit = row_binary_text(row, catalog);
	header.mode = row_binary_enum(row, MODE_WALL);
	header.event = row_binary_text(row, catalog);
	context->comm = row_binary_text(row, catalog);
	context->state = row_binary_enum(row, STATE_BLOCKED);
	context->syscall = row_binary_text(row, catalog);
	context->flags = row_binary_enum(row, SAMPLE_FLAGS);
	context->labels = row_binary_labels(row, catalog);
	header.backend = row_binary_text(row, catalog);
	header.rate = cursor_u64(row);
	header.period = cursor_u64(row);
	header.host = row_binary_text(row, catalog);
	if (row_binary_text(row, catalog) != header.host)
		header.host = NULL;
	read_extent(answers, row);
	if (!header.unit)
		cursor_fail(row);
	TRY(row_binary_check(row));
	return merge_header(&answers->header, &header);
}

struct error *pull_answers_read_contexts(struct pull_answers *answers, struct cursor rows)
{
	while (cursor_left(&rows))
		TRY(read_context(answers, &rows));
	if (answers->largest_total > LARGEST_TOTAL)
		return error_advise(totals_overflow(), "Select a shorter time, or fewer hosts.");
	return NULL;
}

static const struct pulled_stack *want_stack(struct pull_answers *answers, uint64_t id)
{
	struct pulled_stack *stack = table_get(&answers->stacks, id);

	if (!stack) {
		stack = arena_allocate(&answers->catalog.arena, 1, sizeof(*stack));
		table_put(&answers->stacks, id, stack);
		*PUSH(&answers->stack_ids) = id;
	}
	return stack;
}

struct error *pull_answers_read_sums(struct pull_answers *answers, struct cursor rows)
{
	while (cursor_left(&rows)) {
		struct pulled_sum sum = { .second = cursor_u32(&rows) };
		struct thread thread = { .tid = UNKNOWN_ID };

		thread.host = row_binary_text(&rows, &answers->catalog);
		thread.pid = (int32_t)cursor_u32(&rows);
		sum.context = table_get(&answers->contexts, cursor_u64(&rows));
		uint64_t stack_id = cursor_u64(&rows);
		sum.count = cursor_u64(&rows);
		sum.weight = cursor_u64(&rows);
		/* A context that is new was pushed during the pull, and its unit is unchecked. */
		if (!sum.context || rows.failed)
			continue;
		thread.comm = sum.context->comm;
		thread.host = thread.host ? thread.host : answers->header.host;
		sum.thread = catalog_thread(&answers->catalog, &thread);
		sum.stack = want_stack(answers, stack_id);
		*PUSH(&answers->sums) = sum;
	}
	return row_binary_check(&rows);
}

struct error *pull_answers_read_stacks(struct pull_answers *answers, struct cursor rows)
{
	while (cursor_left(&rows)) {
		struct pulled_stack *stack = table_get(&answers->stacks, cursor_u64(&rows));
		size_t depth = row_binary_length(&rows, MAX_STACK_DEPTH);
		struct cursor frames = cursor_slice(&rows, depth * sizeof(uint64_t));

		/* There are copies of a row until the server has merged them. */
		if (!stack || stack->frame_ids || rows.failed)
			continue;
		uint64_t *ids = arena_allocate(&answers->catalog.arena, depth, sizeof(*ids));
		*stack = (struct pulled_stack){ ids, depth };
		for (size_t i = 0; i < depth; i++) {
			ids[i] = cursor_u64(&frames);
			if (table_get(&answers->frames, ids[i]))
				continue;
			table_put(&answers->frames, ids[i], &awaited_frame);
			*PUSH(&answers->frame_ids) = ids[i];
		}
	}
	return row_binary_check(&rows);
}

struct error *pull_answers_read_frames(struct pull_answers *answers, struct cursor rows)
{
	while (cursor_left(&rows)) {
		uint64_t id = cursor_u64(&rows);
		const struct frame *frame = frame_row_read(&rows, &answers->catalog);

		if (frame)
			table_put(&answers->frames, id, frame);
	}
	return row_binary_check(&rows);
}

/* Fills `frames` and returns the depth. Whatever the server lacks is shown as [unknown]. */
static size_t find_frames(struct pull_answers *answers, const struct pulled_stack *stack,
			  const struct frame **frames)
{
	size_t depth = stack->frame_ids ? stack->depth : 1;

	for (size_t i = 0; i < depth; i++) {
		frames[i] = stack->frame_ids ? table_get(&answers->frames, stack->frame_ids[i]) :
					       &awaited_frame;
		if (frames[i] == &awaited_frame) {
			frames[i] = catalog_frame(&answers->catalog, &awaited_frame);
			answers->lacks_stacks = true;
		}
	}
	return depth;
}

static struct error *write_samples(struct pull_answers *answers, struct stream_writer *writer)
{
	AUTO_FREE const struct frame **frames = memory_allocate(MAX_STACK_DEPTH, sizeof(*frames));
	int64_t horizon = 0;

	for (size_t i = 0; i < answers->sums.count; i++) {
		const struct pulled_sum *sum = &answers->sums.items[i];
		const struct sample sample = {
			.thread = sum->thread,
			.frames = frames,
			.depth = find_frames(answers, sum->stack, frames),
			.time = answers->header.timed ? sum->second * SECOND : 0,
			.count = sum->count,
			.weight = sum->weight,
			.labels = sum->context->labels,
			.syscall = sum->context->syscall,
			.state = sum->context->state,
			.flags = sum->context->flags,
		};

		if (sample.time > horizon) {
			horizon = sample.time;
			TRY(stream_write(writer,
					 &(struct event){ EVENT_FLUSH, .horizon = horizon }));
		}
		TRY(stream_write(writer, &(struct event){ EVENT_SAMPLE, .sample = sample }));
	}
	return NULL;
}

struct error *pull_answers_write(struct pull_answers *answers, struct sink *sink,
				 struct totals *totals)
{
	AUTO(stream_writer) writer = stream_writer_create(sink, STREAM_AS_GIVEN);
	struct header header = answers->header;
	int64_t seconds = header.unit ? (int64_t)answers->last_time - answers->first_time + 1 : 0;

	header.unit = header.unit ? header.unit : UNIT_NANOSECONDS;
	header.wall_origin = answers->first_time * SECOND;
	TRY(stream_write(writer, &(struct event){ EVENT_BEGIN, .header = &header }));
	TRY(write_samples(answers, writer));
	*totals = *stream_writer_totals(writer);

	const struct segment_end end = { seconds * SECOND, answers->has_partial_rows ||
								   answers->is_incomplete ||
								   answers->lacks_stacks };
	return stream_write(writer, &(struct event){ EVENT_END, .end = end });
}
