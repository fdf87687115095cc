#include "decode.h"

#include "formats/input.h"
#include "stack_groups.h"
#include "stream/ordered.h"
#include "stream/writer.h"

struct error *decode_to_stream(struct inputs *inputs, struct output *output)
{
	AUTO(reader) reader = ordered_reader_create(input_open(inputs, NULL));
	AUTO(stream_writer) writer = stream_writer_create(&output->sink, STREAM_PLAIN);

	return stream_write_all(writer, reader);
}

/* Reading may wait after a FLUSH or an END, so what has been printed goes out first. */
static struct error *keep_up(struct output *output, const struct event *event)
{
	return event->type == EVENT_SAMPLE ? output_drain(output) : output_flush(output);
}

struct error *decode_to_text(struct inputs *inputs, event_printer *print, struct output *output)
{
	AUTO(reader) reader = ordered_reader_create(input_open(inputs, NULL));
	const struct header *header = NULL;
	struct event event;

	do {
		TRY(reader_next(reader, &event));
		if (event.type == EVENT_BEGIN)
			header = event.header;
		print(&output->buffer, header, &event);
		TRY(keep_up(output, &event));
	} while (event.type != EVENT_DONE);
	return NULL;
}

struct error *decode_to_records(struct inputs *inputs, struct output *output)
{
	AUTO(reader) reader = input_open(inputs, output);
	struct event event;

	do {
		TRY(reader_next(reader, &event));
		TRY(keep_up(output, &event));
	} while (event.type != EVENT_DONE);
	return NULL;
}

struct error *decode_to_backtraces(struct inputs *inputs, struct output *output)
{
	AUTO(reader) reader = input_open(inputs, NULL);
	SCOPED(stack_groups) all = { 0 };
	struct error *error;
	struct event event;

	while (!(error = reader_next(reader, &event)) && event.type != EVENT_DONE)
		stack_groups_add(&all, &event);
	for (size_t i = 0; i < all.processes.count; i++)
		print_backtraces(&output->buffer, all.processes.items[i]);
	if (output->buffer.size) /* the empty line after the last paragraph */
		output->buffer.size--;
	return error;
}
