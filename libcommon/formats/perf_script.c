/*
 * The text of `perf script`. A sample is an event line and the frame lines up to the next one;
 * blank lines and indentation mean little, since they do not survive copying and pasting.
 */
#include <inttypes.h>

#include "base/buffer.h"
#include "formats/perf_columns.h"
#include "formats/perf_event_name.h"
#include "formats/perf_stack.h"

#define FIELDS_REMEDY \
	"Give it the whole output of: perf script -F comm,pid,tid,time,period,event,ip,sym,dso"

enum { MAX_LISTED_EVENTS = 8, EVENT_LOOK_AHEAD = 16 << 20 };

struct perf_reader {
	struct importer importer;
	struct line_reader lines;
	struct perf_stack stack;

	/* The event line that was read last, and has not been used. */
	struct perf_event_line next;
	enum { NEXT_NONE, NEXT_SAMPLE, NEXT_MAYBE_COMMENT } next_kind;
	uint64_t next_count;

	/* What frame lines do. A frame on the event line gives way to them. */
	enum { FRAMES_STRAY, FRAMES_SKIP, FRAMES_REPLACE, FRAMES_ADD } frames;

	bool has_layout; /* `timed` and `named` hold, from the first event line on */
	bool timed;
	bool named;

	struct cursor asked;   /* by --event; or empty */
	bool is_asked_exactly; /* so that a near name will not do */
	const char *event;     /* the one that is taken; NULL before the first sample */
	bool has_period;
	const char *other_events[MAX_LISTED_EVENTS];
	size_t other_count;
};

static const char *keep_header_text(struct perf_reader *reader, struct cursor text)
{
	return catalog_text_from(&reader->importer.header_texts, (const char *)text.next,
				 cursor_left(&text));
}

static struct error *read_comment(struct perf_reader *reader, struct cursor line)
{
	struct header *header = &reader->importer.header;
	uint64_t count;

	TRY(text_check(line));
	if (text_is(line, "# " MARKER_PARTIAL))
		reader->importer.partial = true;
	else if (text_take_prefix(&line, "# samples: ") && text_to_decimal(line, &count))
		reader->next_count = count;
	else if (!reader->event && !header->host && text_take_prefix(&line, "# hostname : "))
		header->host = keep_header_text(reader, line);
	else if (!reader->event && !header->command && text_take_prefix(&line, "# cmdline : "))
		header->command = keep_header_text(reader, line);
	else if (perf_parse_event_line(line, &reader->next) && reader->next.has_time &&
		 reader->next.tid != UNKNOWN_ID)
		reader->next_kind = NEXT_MAYBE_COMMENT; /* a thread's name can begin with # too */
	return NULL;
}

static struct error *add_frame(struct perf_reader *reader, struct perf_frame *frame)
{
	if (reader->frames == FRAMES_REPLACE)
		reader->importer.sample.depth = 0;
	reader->frames = FRAMES_ADD;
	return perf_stack_add(&reader->stack, frame);
}

static struct error *read_frame(struct perf_reader *reader, struct cursor line)
{
	struct perf_frame *frame;

	if (reader->frames == FRAMES_STRAY)
		return error_advise(error_create("a frame comes before any sample"), FIELDS_REMEDY);
	if (reader->frames == FRAMES_SKIP)
		return NULL;
	TRY(perf_stack_parse(&reader->stack, line, &frame));
	return add_frame(reader, frame);
}

/* Nearly every field is optional, so junk can parse. All must agree on having a time and a name. */
static struct error *accept_event_line(struct perf_reader *reader, struct cursor line)
{
	bool named = !text_is_empty(reader->next.event);

	if (reader->has_layout &&
	    (reader->timed != reader->next.has_time || reader->named != named))
		return error_advise(
			error_create("it lacks the fields of the samples before it, or has others"),
			"Remove the line, or give the outputs of different commands as separate files.");
	reader->has_layout = true;
	reader->timed = reader->next.has_time;
	reader->named = named;
	reader->next_kind = NEXT_SAMPLE;
	return text_check(line);
}

static struct error *read_line(struct perf_reader *reader, struct cursor line)
{
	struct cursor text = line;
	uint64_t address;
	bool has_address = text_take_hex(&text, &address);
	struct perf_source_line place;

	if (perf_is_detail_line(line))
		return NULL;
	if (has_address && text_begins(line, "\t"))
		return read_frame(reader, line);
	if (text_begins(line, "#"))
		return read_comment(reader, line);
	bool is_event = perf_parse_event_line(line, &reader->next);
	if (is_event && (reader->next.has_time || !text_is_empty(reader->next.event) ||
			 (!reader->timed && !reader->named && !text_is_empty(reader->next.frame))))
		return accept_event_line(reader, line);
	/* A line with only a tid looks like an address, but no tab precedes it. */
	bool is_id = text_is_empty(text) && !reader->timed && !reader->named &&
		     text_begins(reader->lines.window, "\t");
	if (has_address && !is_id && (text_begins(line, " ") || text_ends(line, ")")))
		return read_frame(reader, line);
	if (reader->frames != FRAMES_STRAY && perf_parse_source_line(line, &place))
		return reader->importer.sample.depth ? perf_stack_locate(&reader->stack, &place) :
						       NULL;
	/* A thread's name alone could be anything, so frames must follow the first. */
	if (is_event || (reader->has_layout ? !reader->timed && !reader->named :
					      text_begins(reader->lines.window, "\t")))
		return accept_event_line(reader, line);
	TRY(text_check(line));
	return error_advise(error_create("it is neither a sample nor a frame of perf script"),
			    FIELDS_REMEDY);
}

/* Nearly every line is one of these, and a frame that has been seen before. */
static struct error *read_tabbed_line(struct perf_reader *reader, struct cursor line)
{
	if (reader->frames == FRAMES_SKIP)
		return NULL;
	struct perf_frame *frame = perf_stack_recall(&reader->stack, line);

	return frame ? add_frame(reader, frame) : read_line(reader, line);
}

static struct error *read_to_next_event(struct perf_reader *reader)
{
	struct cursor line;

	for (reader->next_kind = NEXT_NONE; reader->next_kind == NEXT_NONE;) {
		TRY(line_reader_next(&reader->lines, &line));
		if (text_is_empty(line))
			break;
		TRY(text_begins(line, "\t") ? read_tabbed_line(reader, line) :
					      read_line(reader, line));
	}
	return NULL;
}

static void note_other_event(struct perf_reader *reader, struct cursor event)
{
	for (size_t i = 0; i < reader->other_count; i++)
		if (text_is(event, reader->other_events[i]))
			return;
	if (reader->other_count < MAX_LISTED_EVENTS && !text_is_empty(event) &&
	    cursor_left(&event) <= MAX_TEXT_SIZE)
		reader->other_events[reader->other_count++] = keep_header_text(reader, event);
}

static bool is_asked_for(const struct perf_reader *reader, struct cursor event)
{
	if (text_is_empty(reader->asked) || text_is_empty(event))
		return true;
	return reader->is_asked_exactly ?
		       text_equals(event, reader->asked) :
		       perf_event_is_asked_for(event, reader->importer.request.inputs->event);
}

static bool is_wanted(struct perf_reader *reader, struct cursor event)
{
	if (reader->event && text_is(event, reader->event))
		return true;
	if (text_begins(event, "PERF_RECORD_") || text_is(event, "metric"))
		return false;
	bool wanted = is_asked_for(reader, event) &&
		      (!reader->event || perf_events_are_alike(event, text_over(reader->event)));
	if (!wanted && reader->next_kind == NEXT_SAMPLE)
		note_other_event(reader, event);
	return wanted;
}

/* The first sample settles what the profile measures. */
static void choose_event(struct perf_reader *reader, const char *event, bool has_period)
{
	struct header *header = &reader->importer.header;
	const struct sample *first = &reader->importer.sample;
	struct cursor whole = text_over(event);
	struct cursor name = perf_event_base_name(whole);

	reader->event = event ? keep_header_text(reader, whole) : "";
	reader->has_period = has_period;
	header->timed = reader->timed;
	header->event = text_is(name, UNIT_SAMPLES) ? NULL : keep_header_text(reader, name);
	if (text_is(name, "cpu-clock") || text_is(name, "task-clock"))
		header->mode = MODE_CPU;
	else if (text_is(name, "wall-clock"))
		header->mode = MODE_WALL;
	if (!has_period || !header->event) {
		header->period = 1;
	} else if (header->mode == MODE_UNKNOWN) {
		header->unit = header->event;
	} else {
		header->unit = UNIT_NANOSECONDS;
		header->period = first->count ? first->weight / first->count : 0;
		header->rate = rate_of_period(header->period);
	}
}

static struct error *begin_sample(struct perf_reader *reader, uint64_t count)
{
	struct importer *importer = &reader->importer;
	struct perf_event_line *line = &reader->next;
	struct cursor name = line->frame;
	struct perf_frame *frame;
	uint64_t address;

	if (reader->event && reader->has_period != line->has_period)
		return error_advise(error_create("only some samples of its event have a period"),
				    FIELDS_REMEDY);
	importer->sample.time = line->time;
	importer->sample.count = count;
	importer->sample.weight = line->has_period ? line->period : count;
	importer->thread = (struct thread){ .pid = line->pid, .tid = line->tid };
	if (!text_is(line->comm, "[unknown]"))
		TRY(importer_keep_text(importer, line->comm, &importer->thread.comm));
	reader->frames = FRAMES_REPLACE;
	if (!text_take_hex(&name, &address) || text_is_empty(name))
		return NULL;
	TRY(perf_stack_parse(&reader->stack, line->frame, &frame));
	return perf_stack_add(&reader->stack, frame);
}

static struct error *pass_over(struct perf_reader *reader)
{
	const char *asked = reader->importer.request.inputs->event;

	if (!asked || reader->next_kind != NEXT_SAMPLE || !text_is(reader->next.event, asked))
		return read_to_next_event(reader);
	return error_advise(error_create("%s begins only here, and %s has been taken for it", asked,
					 reader->event),
			    "End the name with a colon, as perf does: --event %s:", asked);
}

/* Reads the sample whose event line is `next`, and the event line after it. */
static struct error *read_next(struct perf_reader *reader, bool *found)
{
	struct importer *importer = &reader->importer;
	bool may_be_comment = reader->next_kind == NEXT_MAYBE_COMMENT;
	bool has_period = reader->next.has_period;
	uint64_t count = reader->next_count;
	const char *event = NULL;

	reader->next_count = 1;
	reader->frames = FRAMES_SKIP;
	importer->sample.depth = 0;
	if (!is_wanted(reader, reader->next.event))
		return pass_over(reader);
	if (!reader->event)
		TRY(importer_keep_text(importer, reader->next.event, &event));
	TRY(begin_sample(reader, count));
	TRY(read_to_next_event(reader));
	if (may_be_comment && reader->frames != FRAMES_ADD)
		return NULL;
	if (reader->next_kind == NEXT_NONE && source_is_cut(importer->request.source))
		return NULL; /* its root may be missing */
	reader->timed |= may_be_comment && !reader->has_layout;
	if (!reader->event)
		choose_event(reader, event, has_period);
	perf_stack_finish(&reader->stack);
	*found = true;
	return NULL;
}

static bool has_other_near_name(const struct perf_reader *reader)
{
	for (size_t i = 0; i < reader->other_count; i++)
		if (is_asked_for(reader, text_over(reader->other_events[i])))
			return true;
	return false;
}

static struct error *report_events(const struct perf_reader *reader)
{
	const char *asked = reader->importer.request.inputs->event;
	SCOPED(buffer) others = { 0 };

	for (size_t i = 0; i < reader->other_count; i++)
		buffer_printf(&others, "%s%s", i ? ", " : "", reader->other_events[i]);
	if (reader->other_count == 0)
		return NULL;
	if (!reader->event && asked)
		return error_advise(error_create("it has no event '%s'", asked),
				    "Give --event one of: %s", buffer_text(&others));
	if (reader->event && !reader->is_asked_exactly && (!asked || has_other_near_name(reader)))
		importer_notice(&reader->importer, "taking the event %s; --event can choose: %s",
				reader->event, buffer_text(&others));
	return NULL;
}

/* An event's exact name wins over a near one that comes before it. */
static struct error *look_for_asked_event(struct perf_reader *reader)
{
	struct perf_event_line parsed;
	struct cursor text;

	reader->asked = text_over(reader->importer.request.inputs->event);
	reader->is_asked_exactly = text_take_suffix(&reader->asked, ":");
	if (text_is_empty(reader->asked) || reader->is_asked_exactly)
		return NULL;
	TRY(source_peek(reader->lines.source, EVENT_LOOK_AHEAD, &text));
	if (cursor_left(&text) >= EVENT_LOOK_AHEAD) /* a name that is cut could pass for it */
		text_take_after_last(&text, '\n');
	while (!text_is_empty(text) && !reader->is_asked_exactly) {
		struct cursor line = text_take_line(&text);

		reader->is_asked_exactly = !text_begins(line, "\t") && !text_begins(line, "#") &&
					   perf_parse_event_line(line, &parsed) &&
					   text_equals(parsed.event, reader->asked);
	}
	return NULL;
}

static struct error *read_sample(struct importer *importer, bool *found)
{
	struct perf_reader *reader = CONTAINER_OF(importer, struct perf_reader, importer);
	struct error *error = NULL;

	if (reader->lines.number == 0) {
		TRY(look_for_asked_event(reader));
		error = read_to_next_event(reader);
	}
	while (!error && !*found && reader->next_kind != NEXT_NONE)
		error = read_next(reader, found);
	if (error)
		return error_wrap(error, "line %" PRIu64, reader->lines.number);
	return *found ? NULL : report_events(reader);
}

struct reader *perf_script_reader_create(const struct import_request *request)
{
	static const struct import_format format = { sizeof(struct perf_reader), read_sample,
						     NULL };
	struct reader *base = importer_create(&format, request);
	struct perf_reader *reader = CONTAINER_OF(base, struct perf_reader, importer.reader);

	reader->importer.header.backend = "perf script";
	reader->lines.source = request->source;
	reader->stack.importer = &reader->importer;
	reader->next_count = 1;
	return base;
}
