#include "decode.h"

#include "formats/input.h"
#include "stream/ordered.h"
#include "stream/writer.h"

struct error *decode_to_stream(struct inputs *inputs, struct output *output)
{
	AUTO(reader) reader = ordered_reader_create(input_open(inputs, NULL));
	AUTO(stream_writer) writer = stream_writer_create(&output->sink, STREAM_PLAIN);

	return stream_write_all(writer, reader);
}

/* `print` may be NULL. */
static struct error *print_events(struct reader *reader, event_printer *print,
				  struct output *output)
{
	const struct header *header = NULL;
	struct event event;

	do {
		TRY(reader_next(reader, &event));
		if (event.type == EVENT_BEGIN)
			header = event.header;
		if (print)
			print(&output->buffer, header, &event);
		/* Reading may block after a FLUSH or an END, so the output is sent first. */
		TRY(event.type == EVENT_SAMPLE ? output_drain(output) : output_flush(output));
	} while (event.type != EVENT_DONE);
	return NULL;
}

struct error *decode_to_text(struct inputs *inputs, event_printer *print, struct output *output)
{
	AUTO(reader) reader = ordered_reader_create(input_open(inputs, NULL));

	return print_events(reader, print, output);
}

struct error *decode_to_records(struct inputs *inputs, struct output *output)
{
	AUTO(reader) reader = input_open(inputs, output);

	return print_events(reader, NULL, output);
}
