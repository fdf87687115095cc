/* Properties of the stream, over seeded recordings of many shapes. */
#include "base/clock.h"
#include "base/source.h"
#include "check.h"
#include "stream/catalog.h"
#include "stream/ordered.h"
#include "stream/writer.h"
#include "support/digest.h"
#include "support/synthetic.h"

static const enum stream_layout layouts[] = { STREAM_GATHERED, STREAM_AS_GIVEN, STREAM_PLAIN };

/* `scale` bounds the numbers of things that there are. */
static struct synthetic_options shape(uint64_t seed, uint64_t samples, uint64_t scale)
{
	uint64_t random = seed;
	struct synthetic_options options = {
		.seed = seed, .samples = samples, .rate = 999, .host = "host"
	};
	uint64_t *const numbers[] = { &options.depth,	&options.stacks,    &options.functions,
				      &options.threads, &options.processes, &options.labels };
	bool *const flags[] = { &options.wall, &options.mixed, &options.hostile, &options.unknown };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		*numbers[i] = 1 + synthetic_random(&random, scale);
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		*flags[i] = synthetic_random(&random, 2);
	options.segments = 1 + synthetic_random(&random, 3);
	return options;
}

static struct memory_sink written(const struct synthetic_options *options,
				  enum stream_layout layout)
{
	AUTO(reader) reader = synthetic_reader_create(options);
	struct memory_sink stream = memory_sink_begin();
	AUTO(stream_writer) writer = stream_writer_create(&stream.sink, layout);

	CHECK_OK(stream_write_all(writer, reader));
	return stream;
}

static struct digest read_back(const struct memory_sink *stream, size_t size)
{
	return digest_reader(memory_input_open(stream->bytes.bytes, size, FROM_STREAM));
}

static bool begins(const struct digest *part, const struct digest *whole)
{
	size_t count = part->samples.count;

	return count == 0 ||
	       (count <= whole->samples.count &&
		!memcmp(part->samples.items, whole->samples.items, count * sizeof(uint64_t)));
}

/* Returns the number of segments that were read. */
static size_t check_identity(const struct synthetic_options *options, enum stream_layout layout)
{
	SCOPED(digest) made = digest_reader(synthetic_reader_create(options));
	SCOPED(memory_sink) stream = written(options, layout);
	struct reader *reader = memory_input_open(stream.bytes.bytes, stream.bytes.size, FROM_AUTO);
	SCOPED(digest) read =
		digest_reader(layout == STREAM_GATHERED ? ordered_reader_create(reader) : reader);

	CHECK_OK(read.error);
	CHECK_EQUAL(read.samples.count, options->samples);
	CHECK(begins(&read, &made));
	CHECK_EQUAL(read.foreign, made.foreign);
	CHECK_EQUAL(read.partial, options->partial);
	return read.segments;
}

TEST(write_then_read_is_the_identity)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		struct synthetic_options options = shape(seed, seed * 5, 40);

		options.partial = seed % 7 == 0;
		CHECK_EQUAL(check_identity(&options, layouts[seed % COUNT_OF(layouts)]),
			    options.segments);
	}
}

LONG_TEST(a_writer_goes_on_in_a_fresh_segment_before_its_tables_are_full)
{
	struct synthetic_options many_names = shape(1, 400000, 1);
	struct synthetic_options deep_threads = shape(1, 600, 1);

	many_names.stacks = 150000;
	CHECK(check_identity(&many_names, STREAM_GATHERED) > many_names.segments);
	deep_threads.depth = MAX_STACK_DEPTH;
	deep_threads.threads = 10000;
	deep_threads.segments = 1;
	deep_threads.mixed = false;
	CHECK(check_identity(&deep_threads, STREAM_GATHERED) > 1);
}

static void check_prefixes(const struct synthetic_options *options, enum stream_layout layout)
{
	SCOPED(memory_sink) stream = written(options, layout);
	SCOPED(digest) whole = read_back(&stream, stream.bytes.size);
	size_t complete = 0;
	size_t reached = 0;

	for (size_t size = 1; size < stream.bytes.size; size++) {
		SCOPED(digest) part = read_back(&stream, size);

		CHECK_OK(part.error);
		CHECK(begins(&part, &whole));
		CHECK(part.samples.count >= reached);
		reached = part.samples.count;
		complete += !part.partial;
	}
	CHECK_EQUAL(complete, options->segments - 1);
	CHECK(reached >= options->samples - 250); /* all but the last block */
}

LONG_TEST(every_prefix_gives_a_prefix_of_the_samples_and_is_partial)
{
	for (uint64_t seed = 0; seed < 6; seed++) {
		struct synthetic_options options = shape(seed, 300, 6);

		check_prefixes(&options, layouts[seed % COUNT_OF(layouts)]);
	}
}

/* A few bits of zstd mean nothing, so a change there may leave every sample as it was. */
static void check_flips(const struct synthetic_options *options, enum stream_layout layout)
{
	SCOPED(memory_sink) stream = written(options, layout);
	SCOPED(digest) whole = read_back(&stream, stream.bytes.size);
	uint64_t random = options->seed;

	for (size_t i = 0; i < stream.bytes.size; i++) {
		uint8_t flip = (uint8_t)(1 + synthetic_random(&random, 255));

		stream.bytes.bytes[i] ^= flip;
		SCOPED(digest) damaged = read_back(&stream, stream.bytes.size);
		stream.bytes.bytes[i] ^= flip;
		CHECK(begins(&damaged, &whole));
		CHECK(damaged.error || damaged.partial ||
		      (layout != STREAM_PLAIN && damaged.samples.count == whole.samples.count));
	}
}

LONG_TEST(any_flipped_byte_is_found_and_yields_no_wrong_sample)
{
	for (uint64_t seed = 10; seed < 16; seed++) {
		struct synthetic_options options = shape(seed, 300, 6);

		check_flips(&options, layouts[seed % COUNT_OF(layouts)]);
	}
}

/* Threads that never wake, in sweeps that are exactly a period apart. */
static struct memory_sink idle_recording(size_t thread_count, int64_t sweeps)
{
	SCOPED(catalog) catalog = { 0 };
	struct memory_sink stream = memory_sink_begin();
	AUTO(stream_writer) writer = stream_writer_create(&stream.sink, STREAM_GATHERED);
	const struct header header = { .timed = true, .unit = UNIT_NANOSECONDS };
	const struct frame *frame = catalog_named_frame(&catalog, FRAME_NATIVE, "pause");
	AUTO_FREE const struct thread **threads = memory_allocate(thread_count, sizeof(*threads));

	for (size_t i = 0; i < thread_count; i++)
		threads[i] = catalog_thread(&catalog, &(struct thread){ .tid = (int32_t)i });
	CHECK_OK(stream_write(writer, &(struct event){ EVENT_BEGIN, .header = &header }));
	for (int64_t time = 0; time < sweeps * 10 * MILLISECOND; time += 10 * MILLISECOND) {
		struct event event = { EVENT_SAMPLE, .sample = { .frames = &frame,
								 .depth = 1,
								 .time = time,
								 .count = 1,
								 .weight = 10 * MILLISECOND } };

		if (time % (250 * MILLISECOND) == 0)
			CHECK_OK(stream_write(writer,
					      &(struct event){ EVENT_FLUSH, .horizon = time }));
		for (size_t i = 0; i < thread_count; i++) {
			event.sample.thread = threads[i];
			CHECK_OK(stream_write(writer, &event));
		}
	}
	CHECK_OK(stream_write(writer, &(struct event){ .type = EVENT_END }));
	return stream;
}

TEST(idle_threads_cost_little_but_stay_within_the_ratio_that_readers_accept)
{
	enum { THREADS = 1000, SWEEPS = 2000, PLAIN_SAMPLE_SIZE = 8 };
	SCOPED(memory_sink) stream = idle_recording(THREADS, SWEEPS);
	SCOPED(digest) read = read_back(&stream, stream.bytes.size);

	CHECK_OK(read.error);
	CHECK(!read.partial);
	CHECK_EQUAL(read.samples.count, THREADS * SWEEPS);
	CHECK(stream.bytes.size < THREADS * SWEEPS / 4);
	CHECK(stream.bytes.size * SOURCE_MAX_RATIO > (size_t)THREADS * SWEEPS * PLAIN_SAMPLE_SIZE);
}
