#include "support/digest.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "formats/input.h"

struct memory_input {
	struct reader reader;
	struct reader *inner;
	struct inputs inputs;
	int descriptor;
	char *path;
};

static struct error *append(struct sink *sink, const void *bytes, size_t size)
{
	buffer_add(&CONTAINER_OF(sink, struct memory_sink, sink)->bytes, bytes, size);
	return NULL;
}

struct memory_sink memory_sink_begin(void)
{
	return (struct memory_sink){ .sink = { append } };
}

void memory_sink_deinit(struct memory_sink *capture)
{
	buffer_deinit(&capture->bytes);
}

void digest_deinit(struct digest *digest)
{
	free(digest->samples.items);
	error_destroy(digest->error);
}

static uint64_t hash_header(const struct header *header)
{
	const char *const texts[] = { header->unit,    header->event, header->clock,
				      header->backend, header->host,  header->command };
	const uint64_t numbers[] = {
		header->recording_id, header->rate,
		header->period,	      header->mode,
		header->timed,	      header->attributes ? header->attributes->fingerprint : 0
	};
	uint64_t hash = hash_bytes(0, numbers, sizeof(numbers));

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		hash = hash_text(hash, texts[i]);
	return hash;
}

static uint64_t hash_sample(uint64_t hash, const struct sample *sample)
{
	const uint64_t numbers[] = { sample->thread->fingerprint,
				     (uint64_t)sample->time,
				     sample->count,
				     sample->weight,
				     sample->labels ? sample->labels->fingerprint : 0,
				     sample->state,
				     sample->flags };

	hash = hash_text(hash_bytes(hash, numbers, sizeof(numbers)), sample->syscall);
	for (size_t i = 0; i < sample->depth; i++)
		hash = hash_number(hash, sample->frames[i]->fingerprint);
	return hash;
}

struct digest digest_reader(struct reader *reader)
{
	struct digest digest = { 0 };
	struct event event;
	uint64_t header = 0;

	while (!(digest.error = reader_next(reader, &event)) && event.type != EVENT_DONE) {
		if (event.type == EVENT_BEGIN) {
			header = hash_header(event.header);
			digest.segments++;
		} else if (event.type == EVENT_SAMPLE) {
			*PUSH(&digest.samples) = hash_sample(header, &event.sample);
			totals_add(&digest.totals, &event.sample);
		} else if (event.type == EVENT_FOREIGN) {
			digest.foreign = hash_bytes(hash_number(digest.foreign, event.foreign.type),
						    event.foreign.payload, event.foreign.size);
		} else if (event.type == EVENT_END) {
			digest.partial |= event.end.partial;
		}
	}
	reader_destroy(reader);
	return digest;
}

static struct error *next_event(struct reader *reader, struct event *event)
{
	return reader_next(CONTAINER_OF(reader, struct memory_input, reader)->inner, event);
}

static void destroy(struct reader *reader)
{
	struct memory_input *input = CONTAINER_OF(reader, struct memory_input, reader);

	reader_destroy(input->inner);
	error_destroy(input->inputs.partial);
	close(input->descriptor);
	free(input->path);
	free(input);
}

struct reader *memory_input_open(const void *bytes, size_t size, enum input_format format)
{
	struct memory_input *input = memory_allocate(1, sizeof(*input));

	input->reader = (struct reader){ next_event, destroy };
	input->descriptor = memfd_create("input", MFD_CLOEXEC);
	if (size > 0 && write(input->descriptor, bytes, size) != (ssize_t)size)
		memory_exhausted();
	input->path = text_format("/proc/self/fd/%d", input->descriptor);
	input->inputs = (struct inputs){ .paths = &input->path, .count = 1, .format = format };
	input->inner = input_open(&input->inputs, NULL);
	return &input->reader;
}
