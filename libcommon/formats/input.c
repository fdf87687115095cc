#include "formats/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/importer.h"
#include "formats/recognize.h"
#include "stream/format.h"
#include "stream/secrets.h"

/* What decides when an input is read. */
struct turn {
	size_t group; /* the index of the first input of its recording */
	int64_t clock_origin;
	size_t index;
};

struct input {
	struct reader reader;
	struct inputs *inputs;
	struct output *listing;
	size_t next; /* which of the inputs to open */
	size_t end;
	struct turn *turns;	  /* or NULL, for the order given */
	struct source *source;	  /* NULL between files */
	enum input_format format; /* of the latest piece */
	struct reader *piece;	  /* reads a segment, or a whole import; NULL between them */
	struct header header;	  /* the current one, on the time line */
	/* The recording that the time line belongs to, and its clock when the line began. */
	uint64_t recording_id;
	int64_t clock_origin;
	struct secret_masker masker;
};

/* Sets `*more` to whether the source has another piece. */
static struct error *find_piece(struct source *source, bool *more)
{
	struct cursor window;

	TRY(source_begin_piece(source));
	TRY(source_peek(source, 1, &window));
	*more = cursor_left(&window) > 0;
	return NULL;
}

static struct error *open_piece(struct input *input)
{
	static const struct import_format *const imports[] = {
		[FROM_FOLDED] = &folded_format,
		[FROM_PERF] = &perf_script_format,
		[FROM_PPROF] = &pprof_format,
		[FROM_JSON] = &json_format,
	};

	input->format = input->inputs->format;
	if (input->format == FROM_AUTO)
		TRY(format_recognize(input->source, &input->format));
	if (input->format == FROM_STREAM)
		input->piece = stream_reader_create(input->source, input->listing);
	else if (!input->listing)
		input->piece = importer_create(imports[input->format], input->source, input->inputs,
					       input->next);
	else
		return error_advise(error_create("cannot list records: the input is no stream"),
				    "Leave --records out, to convert it to one.");
	return NULL;
}

static struct error *open_next_file(struct input *input)
{
	const struct inputs *inputs = input->inputs;
	size_t index = input->turns ? input->turns[input->next].index : input->next;
	bool more;

	if (inputs->count == 0 && isatty(STDIN_FILENO))
		return error_advise(error_create("no input: standard input is a terminal"),
				    "Name a file, or pipe a profile in.");
	TRY(source_open(inputs->count ? inputs->paths[index] : "-", &input->source));
	input->next++;
	TRY(find_piece(input->source, &more));
	if (!more && !source_is_cut(input->source))
		return input_is_empty();
	TRY(open_piece(input));
	if (inputs->event && inputs->notice &&
	    (input->format == FROM_STREAM || input->format == FROM_FOLDED))
		inputs->notice("%s: --event is ignored, since there is only one",
			       source_name(input->source));
	return NULL;
}

/* Only a stream can follow a stream. Another import can follow one whose compression has ended. */
static struct error *open_next_piece(struct input *input)
{
	struct cursor window;
	bool more;

	TRY(find_piece(input->source, &more));
	TRY(source_peek(input->source, STREAM_MAGIC_SIZE, &window));
	if (!more)
		source_destroy(TAKE(input->source));
	else if (input->format != FROM_STREAM || stream_recognize(window))
		return open_piece(input);
	else
		return error_advise(error_create("damaged at offset %" PRIu64
						 ": what follows the profile is no stream",
						 source_offset(input->source)),
				    DAMAGE_REMEDY);
	return NULL;
}

static void begin_segment(struct input *input, struct event *event)
{
	struct header *header = &input->header;

	*header = *event->header;
	if (!header->recording_id || header->recording_id != input->recording_id ||
	    header->clock_origin < input->clock_origin) {
		input->recording_id = header->recording_id;
		input->clock_origin = header->clock_origin;
	}
	header->start = time_add(header->clock_origin, -input->clock_origin);
	event->header = header;
}

/* Looks past the segment first: only the end of its compressed frame proves it whole. */
static struct error *end_segment(struct input *input, struct segment_end *end)
{
	bool more = true;

	if (input->format == FROM_STREAM)
		TRY(find_piece(input->source, &more));
	end->time = time_add(end->time, input->header.start);
	end->partial |= !more && source_is_cut(input->source);
	if (end->partial && !input->inputs->partial)
		input->inputs->partial = error_advise(
			error_create(
				"%s is partial: it ends early, and only what is whole was used",
				source_name(input->source)),
			"If its recorder was killed or a copy cut short, record or copy it again.");
	return NULL;
}

static struct error *place_on_time_line(struct input *input, struct event *event)
{
	if (event->type == EVENT_SAMPLE && input->header.timed)
		event->sample.time = time_add(event->sample.time, input->header.start);
	else if (event->type == EVENT_FLUSH)
		event->horizon = time_add(event->horizon, input->header.start);
	else if (event->type == EVENT_BEGIN)
		begin_segment(input, event);
	else if (event->type == EVENT_END)
		return end_segment(input, &event->end);
	return NULL;
}

static struct error *read_event(struct input *input, struct event *event)
{
	for (;;) {
		if (input->piece) {
			TRY(reader_next(input->piece, event));
			if (event->type != EVENT_DONE)
				return place_on_time_line(input, event);
			reader_destroy(TAKE(input->piece));
		} else if (input->source) {
			TRY(open_next_piece(input));
		} else if (input->next < input->end) {
			TRY(open_next_file(input));
		} else {
			event->type = EVENT_DONE;
			return NULL;
		}
	}
}

static struct error *next_event(struct reader *base, struct event *event)
{
	struct input *input = CONTAINER_OF(base, struct input, reader);
	struct error *error = read_event(input, event);

	if (error && input->source)
		return error_wrap(error, "%s", source_name(input->source));
	if (!error)
		secret_masker_apply(&input->masker, event);
	return error;
}

static void destroy(struct reader *base)
{
	struct input *input = CONTAINER_OF(base, struct input, reader);

	reader_destroy(input->piece);
	source_destroy(input->source);
	secret_masker_deinit(&input->masker);
	free(input->turns);
	free(input);
}

static struct reader *open_range(struct inputs *inputs, size_t first, size_t end,
				 struct output *listing)
{
	struct input *input = memory_allocate(1, sizeof(*input));

	*input = (struct input){
		{ next_event, destroy }, inputs,     listing,
		.next = first,		 .end = end, .masker.keep = inputs->keep_secrets
	};
	return &input->reader;
}

bool input_can_reopen(const struct inputs *inputs, size_t index)
{
	struct stat status;

	return inputs->count > 0 && strcmp(inputs->paths[index], "-") != 0 &&
	       stat(inputs->paths[index], &status) == 0 && S_ISREG(status.st_mode);
}

/* What is not a stream in a file is a group of its own. Errors are left for the real reading. */
static struct turn find_turn(const struct inputs *inputs, size_t index, struct table *groups)
{
	struct inputs streams = { inputs->paths, inputs->count, .format = FROM_STREAM };
	AUTO(reader) reader = input_open_one(&streams, index);
	struct event begin = { .type = EVENT_DONE };
	AUTO(error) error = input_can_reopen(inputs, index) ? reader_next(reader, &begin) : NULL;

	if (error || begin.type != EVENT_BEGIN || !begin.header->recording_id)
		return (struct turn){ index, 0, index };
	if (!table_get_number(groups, begin.header->recording_id))
		table_put_number(groups, begin.header->recording_id, index + 1);
	return (struct turn){ table_get_number(groups, begin.header->recording_id) - 1,
			      begin.header->clock_origin, index };
}

static int compare_turns(const void *left, const void *right)
{
	const struct turn *first = left;
	const struct turn *second = right;

	if (first->group != second->group)
		return COMPARE(first->group, second->group);
	return COMPARE(first->clock_origin, second->clock_origin) ?:
		       COMPARE(first->index, second->index);
}

struct reader *input_open(struct inputs *inputs, struct output *listing)
{
	struct reader *reader = open_range(inputs, 0, inputs->count ? inputs->count : 1, listing);
	struct input *input = CONTAINER_OF(reader, struct input, reader);
	SCOPED(table) groups = { 0 };

	if (inputs->count < 2 || listing)
		return reader;
	input->turns = memory_allocate(inputs->count, sizeof(*input->turns));
	for (size_t i = 0; i < inputs->count; i++)
		input->turns[i] = find_turn(inputs, i, &groups);
	SORT(input->turns, inputs->count, compare_turns);
	return reader;
}

struct reader *input_open_one(struct inputs *inputs, size_t index)
{
	return open_range(inputs, index, index + 1, NULL);
}
