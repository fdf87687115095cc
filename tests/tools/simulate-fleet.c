/*
 * simulate-fleet RECORDING FIRST_HOST HOSTS MINUTES
 *
 * Writes what so many hosts would have recorded in the minutes before now, each with one busy CPU
 * at 19 Hz, in a segment a minute. The samples are drawn at random from a real recording.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "formats/input.h"
#include "stream/catalog.h"
#include "stream/writer.h"

enum { RATE = 19, SECONDS_A_SEGMENT = 60 };

static struct catalog catalog;
static LIST_OF(struct sample) samples;

static struct error *read_samples(char *path)
{
	struct inputs inputs = { .paths = &path, .count = 1 };
	AUTO(reader) reader = input_open(&inputs, NULL);

	for (struct event event = { 0 }; event.type != EVENT_DONE;) {
		TRY(reader_next(reader, &event));
		if (event.type != EVENT_SAMPLE)
			continue;
		const struct frame **frames =
			arena_allocate(&catalog.arena, event.sample.depth, sizeof(*frames));

		for (size_t i = 0; i < event.sample.depth; i++)
			frames[i] = catalog_frame(&catalog, event.sample.frames[i]);
		*PUSH(&samples) = (struct sample){ .frames = frames,
						   .depth = event.sample.depth,
						   .count = 1,
						   .weight = SECOND / RATE,
						   .state = STATE_RUNNING };
	}
	return samples.count ? NULL : error_create("no samples");
}

static struct error *write_segment(struct stream_writer *writer, long host, int64_t start)
{
	AUTO_FREE char *name = text_format("host%ld", host);
	const struct header header = { .recording_id = hash_number(0, (uint64_t)host),
				       .wall_origin = start,
				       .clock_origin = start,
				       .rate = RATE,
				       .period = SECOND / RATE,
				       .mode = MODE_CPU,
				       .timed = true,
				       .unit = UNIT_NANOSECONDS,
				       .host = name };
	const struct thread *thread = catalog_thread(
		&catalog, &(struct thread){ 0, "service", 100, 100, header.recording_id, name });

	TRY(stream_write(writer, &(struct event){ .type = EVENT_BEGIN, .header = &header }));
	for (int i = 0; i < RATE * SECONDS_A_SEGMENT; i++) {
		struct event event = { .type = EVENT_SAMPLE,
				       .sample = samples.items[(size_t)random() % samples.count] };

		event.sample.thread = thread;
		event.sample.time = i * (SECOND / RATE);
		TRY(stream_write(writer, &event));
	}
	return stream_write(writer, &(struct event){ .type = EVENT_END,
						     .end.time = SECONDS_A_SEGMENT * SECOND });
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;

	AUTO(output) output = NULL;
	AUTO(error) error = error_first(read_samples(argv[1]), output_open(NULL, 0, &output));
	AUTO(stream_writer) writer =
		error ? NULL : stream_writer_create(&output->sink, STREAM_GATHERED);
	long first = strtol(argv[2], NULL, 10);
	int64_t now = clock_read(CLOCK_REALTIME);

	srandom((unsigned)first);
	for (long host = first; host < first + strtol(argv[3], NULL, 10); host++)
		for (long minute = strtol(argv[4], NULL, 10); minute > 0 && !error; minute--)
			error = write_segment(writer, host,
					      now - minute * SECONDS_A_SEGMENT * SECOND);
	return error != NULL;
}
