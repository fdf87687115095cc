/*
 * The text of `perf script`. A sample is an event line and the frame lines up to the next one;
 * blank lines and indentation mean little, since they do not survive copying and pasting.
 *
 * Addresses are not kept: nothing in the text says whether they are those of the run, of the link
 * or of the file. They only show which inlined functions belong to which frame.
 */
#include "base/buffer.h"
#include "formats/importer.h"
#include "formats/perf_event_name.h"
#include "formats/perf_line.h"

#define FIELDS_REMEDY \
	"Give it the whole output of: perf script -F comm,pid,tid,time,period,event,ip,sym,dso"

enum { MAX_LISTED_EVENTS = 8, EVENT_LOOK_AHEAD = 16 << 20 };

/* What has been made of a frame line. It lives in the importer's cache, under that text. */
struct frame_line {
	const struct frame *frame;
	uint64_t address;
	struct cursor text;
	struct frame_line *caller; /* that it had last time; tried before the cache */
};

struct perf_reader {
	struct importer importer;
	struct frame_line *latest;	     /* valid while the sample has frames */
	uint64_t addresses[MAX_STACK_DEPTH]; /* of the importer's frames */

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

static struct error *make_frame(struct importer *importer, struct cursor text,
				const struct frame **frame)
{
	struct perf_frame_text parts = perf_parse_frame_text(text);
	struct symbol symbol = { 0 };
	struct module module = { 0 };
	struct frame draft = { .symbols = &symbol,
			       .symbol_count = 1,
			       .flags = parts.inlined ? FRAME_INLINED : 0 };

	TRY(text_check(text));
	TRY(importer_keep_text(importer, parts.symbol, &symbol.function));
	TRY(importer_keep_text(importer, parts.module, &module.path));
	if (module.path) {
		draft.module = catalog_module(&importer->catalog, &module);
		draft.kind = (uint8_t)frame_kind_of_module(module.path);
		if (!strcmp(module.path, "[vdso]")) /* as the other readers of this text have it */
			draft.kind = FRAME_KERNEL;
	} else if (symbol.function && is_marker_name(symbol.function)) {
		draft.kind = FRAME_MARKER;
	}
	*frame = catalog_frame(&importer->catalog, &draft);
	return NULL;
}

/* What has been made of this very text before, or NULL. */
static struct frame_line *recall_frame(const struct perf_reader *reader, struct cursor text)
{
	struct frame_line *likely = reader->importer.sample.depth ? reader->latest->caller : NULL;

	if (likely && text_equals(likely->text, text))
		return likely;
	const union dictionary_value *known =
		dictionary_find(&reader->importer.cache, text.next, cursor_left(&text));

	return known ? known->pointer : NULL;
}

/* Adds the next frame, from the leaf on. */
static struct error *add_frame(struct perf_reader *reader, struct frame_line *line)
{
	struct sample *sample = &reader->importer.sample;

	if (reader->frames == FRAMES_REPLACE)
		sample->depth = 0;
	reader->frames = FRAMES_ADD;
	if (sample->depth)
		reader->latest->caller = line;
	reader->latest = line;
	TRY(importer_add_frame(&reader->importer, line->frame));
	reader->addresses[sample->depth - 1] = line->address;
	return NULL;
}

/* `text` begins with an address. */
static struct error *read_frame(struct perf_reader *reader, struct cursor text)
{
	struct dictionary *cache = &reader->importer.cache;

	if (reader->frames == FRAMES_STRAY)
		return error_advise(error_create("a frame comes before any sample"), FIELDS_REMEDY);
	if (reader->frames == FRAMES_SKIP)
		return NULL;
	union dictionary_value *known = dictionary_at(cache, text.next, cursor_left(&text));

	if (!known->pointer) {
		struct frame_line line = { .text = cursor_over(dictionary_key(known),
							       cursor_left(&text)) };

		text_take_hex(&text, &line.address);
		TRY(make_frame(&reader->importer, text, &line.frame));
		known->pointer = arena_copy(&cache->arena, &line, sizeof(line));
	}
	return add_frame(reader, known->pointer);
}

/* Gives the latest frame, if there is one, its place in the source. */
static struct error *locate_frame(struct importer *importer, const struct perf_source_line *place)
{
	if (importer->sample.depth == 0)
		return NULL;
	struct frame draft = *importer->frames[--importer->sample.depth];
	struct symbol symbol = { .function = draft.symbols[0].function, .line = place->line };

	TRY(text_check(place->file));
	TRY(importer_keep_text(importer, place->file, &symbol.file));
	draft.symbols = &symbol;
	draft.flags |= place->inlined ? FRAME_INLINED : 0;
	return importer_add_frame(importer, catalog_frame(&importer->catalog, &draft));
}

/* The last of the frames, with the functions of the others inlined into it. */
static const struct frame *join(struct importer *importer, const struct frame *const *frames,
				size_t count)
{
	/* The key holds zero bytes, as the top of a pointer does, so it is no valid line's key. */
	union dictionary_value *known =
		dictionary_at(&importer->cache, frames, count * sizeof(const struct frame *));

	if (known->pointer)
		return ((struct frame_line *)known->pointer)->frame;
	AUTO_FREE struct symbol *symbols = memory_allocate(count, sizeof(*symbols));
	struct frame draft = *frames[count - 1];
	for (size_t i = 0; i < count; i++)
		symbols[i] = frames[i]->symbols[0];
	draft.symbols = symbols;
	draft.symbol_count = (uint32_t)count;
	struct frame_line joined = { .frame = catalog_frame_of_own_texts(&importer->catalog,
									 &draft) };

	known->pointer = arena_copy(&importer->cache.arena, &joined, sizeof(joined));
	return joined.frame;
}

/* Joins inlined functions to their frames, and puts the root first. */
static void finish_stack(struct perf_reader *reader)
{
	struct importer *importer = &reader->importer;
	const struct frame **frames = importer->frames;
	size_t depth = importer->sample.depth;
	size_t kept = 0;

	for (size_t first = 0, last = 0; last < depth; last++) {
		size_t count = last + 1 - first;

		if ((frames[last]->flags & FRAME_INLINED) && last + 1 < depth &&
		    count < MAX_INLINE_DEPTH &&
		    reader->addresses[last + 1] == reader->addresses[last])
			continue;
		frames[kept++] = count > 1 ? join(importer, frames + first, count) : frames[last];
		first = last + 1;
	}
	importer->sample.depth = kept;
	importer_reverse_frames(importer);
}

/* Nearly every field is optional, so junk can parse. So all lines must have the same layout. */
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
	/* A line with only a tid, or its period too, looks like a frame, but no tab precedes it. */
	bool is_id = (text_is_empty(text) || reader->next.has_period) && !reader->timed &&
		     !reader->named && text_begins(reader->importer.lines.window, "\t");
	if (has_address && !is_id && (text_begins(line, " ") || text_ends(line, ")")))
		return read_frame(reader, line);
	if (reader->frames != FRAMES_STRAY && perf_parse_source_line(line, &place))
		return locate_frame(&reader->importer, &place);
	/* A thread's name alone could be anything, so frames must follow the first. */
	if (is_event || (reader->has_layout ? !reader->timed && !reader->named :
					      text_begins(reader->importer.lines.window, "\t")))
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
	struct frame_line *frame = recall_frame(reader, line);

	return frame ? add_frame(reader, frame) : read_line(reader, line);
}

static struct error *read_to_next_event(struct perf_reader *reader)
{
	struct cursor line;

	for (reader->next_kind = NEXT_NONE; reader->next_kind == NEXT_NONE;) {
		TRY(line_reader_next(&reader->importer.lines, &line));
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
		       perf_event_is_asked_for(event, reader->importer.inputs->event);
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
	if (has_period && !event) {
		header->unit = "events";
	} else if (!has_period || !header->event) {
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
	reader->frames = FRAMES_ADD;
	if (text_take_hex(&name, &address) && !text_is_empty(name))
		TRY(read_frame(reader, line->frame));
	reader->frames = FRAMES_REPLACE;
	return NULL;
}

static struct error *pass_over(struct perf_reader *reader)
{
	const char *asked = reader->importer.inputs->event;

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
	if (reader->next_kind == NEXT_NONE && source_is_cut(importer->source))
		return NULL; /* its root may be missing */
	reader->timed |= may_be_comment && !reader->has_layout;
	if (!reader->event)
		choose_event(reader, event, has_period);
	finish_stack(reader);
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
	const char *asked = reader->importer.inputs->event;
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

	reader->asked = text_over(reader->importer.inputs->event);
	reader->is_asked_exactly = text_take_suffix(&reader->asked, ":");
	if (text_is_empty(reader->asked) || reader->is_asked_exactly)
		return NULL;
	TRY(source_peek(reader->importer.source, EVENT_LOOK_AHEAD, &text));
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

static struct error *begin(struct importer *importer)
{
	struct perf_reader *reader = CONTAINER_OF(importer, struct perf_reader, importer);

	importer->header.backend = "perf script";
	importer->lines.look_ahead = 1; /* a tab there tells that frames follow */
	reader->next_count = 1;
	TRY(look_for_asked_event(reader));
	return read_to_next_event(reader);
}

static struct error *read_sample(struct importer *importer, bool *found)
{
	struct perf_reader *reader = CONTAINER_OF(importer, struct perf_reader, importer);

	while (!*found && reader->next_kind != NEXT_NONE)
		TRY(read_next(reader, found));
	return *found ? NULL : report_events(reader);
}

const struct import_format perf_script_format = { sizeof(struct perf_reader), begin, read_sample,
						  NULL };
