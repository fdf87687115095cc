/*
 * Samples are held back until the next flush, so that their new frames can be looked up together.
 * The writer would deliver them no sooner.
 */
#include "filter.h"

#include <stdlib.h>

#include "formats/input.h"
#include "stream/writer.h"

enum {
	MAX_HELD_SAMPLES = 1 << 14,
	MAX_HELD_FRAMES = 1 << 18,
	MAX_WAITING_FRAMES = 1 << 12,
	MAX_CATALOG_SIZE = 32 << 20,
};

struct sample_batch {
	LIST_OF(struct sample) samples;
	struct frame_array frames; /* of all the samples, one stack after another */
};

static void sample_batch_deinit(struct sample_batch *batch)
{
	free(batch->samples.items);
	free(batch->frames.items);
}

static void hold(struct sample_batch *batch, struct frame_lookup *lookup,
		 const struct sample *sample)
{
	struct frame_array *frames = &batch->frames;

	*PUSH(&batch->samples) = *sample;
	RESERVE(frames->items, frames->capacity, frames->count + sample->depth + 1);
	for (size_t i = 0; i < sample->depth; i++) {
		frame_lookup_add(lookup, sample->frames[i]);
		frames->items[frames->count++] = sample->frames[i];
	}
}

static bool is_worth_holding(const struct sample_batch *batch, const struct frame_lookup *lookup)
{
	return lookup->waiting.count > 0 && lookup->waiting.count < MAX_WAITING_FRAMES &&
	       batch->samples.count < MAX_HELD_SAMPLES && batch->frames.count < MAX_HELD_FRAMES;
}

static struct error *release(struct sample_batch *batch, struct frame_lookup *lookup,
			     struct stream_writer *writer)
{
	const struct frame **stack = batch->frames.items;

	frame_lookup_run(lookup);
	for (size_t i = 0; i < batch->frames.count; i++)
		stack[i] = frame_lookup_get(lookup, stack[i]);
	for (size_t i = 0; i < batch->samples.count; i++) {
		struct event event = { .type = EVENT_SAMPLE, .sample = batch->samples.items[i] };

		event.sample.frames = stack;
		stack += event.sample.depth;
		summary_add_sample(lookup->summary, &event.sample);
		TRY(stream_write(writer, &event));
	}
	batch->samples.count = batch->frames.count = 0;
	return NULL;
}

struct error *symbolize_stream(struct inputs *inputs, struct frame_lookup *lookup,
			       struct output *output, struct totals *totals)
{
	AUTO(reader) reader = input_open(inputs, NULL);
	AUTO(stream_writer) writer = stream_writer_create(&output->sink, STREAM_AS_GIVEN);
	SCOPED(sample_batch) batch = { 0 };
	struct event event;

	do {
		TRY(reader_next(reader, &event));
		if (event.type == EVENT_SAMPLE) {
			hold(&batch, lookup, &event.sample);
			if (is_worth_holding(&batch, lookup))
				continue;
		}
		TRY(release(&batch, lookup, writer));
		if (event.type != EVENT_SAMPLE)
			TRY(stream_write(writer, &event));
		if (event.type == EVENT_END || lookup->catalog.arena.size > MAX_CATALOG_SIZE)
			frame_lookup_clear(lookup);
	} while (event.type != EVENT_DONE);
	*totals = *stream_writer_totals(writer);
	return NULL;
}
