/*
 * Joins the samples of one track into nested slices: a function's slice lasts as long as the
 * function stays on the stack. A wait is a slice below the last function.
 *
 * A slice is a pair of B and E events, and its arguments are on the E. Perfetto shows those of
 * both. speedscope would make the arguments of a B part of the function's name. It also takes an E
 * and a B that are alike, and at one time, for an empty slice; with arguments on every E, none are.
 *
 * Little else can be left out. speedscope ignores an E that lacks the name of its B, and would make
 * the arguments of a single X event part of the name too.
 */
#include "trace.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json_writer.h"
#include "base/quantity.h"
#include "profile/spans.h"
#include "profile/summary.h"
#include "profile/track_names.h"

enum { MICROSECOND_DECIMALS = 3 };

/* How many nanoseconds of the axis stand for one unit of a weight that is not time. */
enum { OTHER_UNIT_SCALE = 1000 };

/* How long a slice stayed on one line of source without a break. */
struct line_stay {
	const char *file;
	uint32_t line;
	int64_t length;
};

struct slice {
	const struct function *function;
	struct line_stay latest;
	struct line_stay longest;
};

struct slice_writer {
	struct buffer *json;
	const struct track_name *track;
	int64_t time;				      /* when the latest sample ended */
	LIST_OF(struct slice) slices;		      /* those that are open, root first */
	const struct stack *wait;		      /* of the wait that is open, or NULL */
	const struct label_set *labels;		      /* that are open, or NULL */
	const struct location *path[MAX_STACK_DEPTH]; /* of the sample at hand */
	struct buffer text;
};

static void slice_writer_deinit(struct slice_writer *writer)
{
	free(writer->slices.items);
	buffer_deinit(&writer->text);
}

/* Begins an event on a line of its own, and leaves its object open. */
static void open_trace_event(struct buffer *json, const struct track_name *track, char phase)
{
	json_open(json_new_line(json), NULL, '{');
	json_add_text(json, "ph", (char[]){ phase, '\0' });
	json_add_count(json, "pid", track->pid);
	json_add_count(json, "tid", track->tid);
}

/* Writes an event at the writer's time, but for its closing brace. */
static void open_event(struct slice_writer *writer, char phase, const char *category,
		       const char *name)
{
	struct buffer *json = writer->json;

	open_trace_event(json, writer->track, phase);
	add_scaled_time(json_add_key(json, "ts"), (uint64_t)writer->time, MICROSECOND_DECIMALS);
	if (phase != 'E') /* the slice has that of its B */
		json_add_text(json, "cat", category);
	json_add_text(json, "name", name);
}

static void open_function_event(struct slice_writer *writer, char phase,
				const struct function *function)
{
	open_event(writer, phase, frame_kind_name(function->kind), function->shown_name);
}

static void end_slice(struct slice_writer *writer, const struct slice *slice)
{
	const struct module *module = slice->function->module;
	struct buffer *json = writer->json;

	open_function_event(writer, 'E', slice->function);
	json_open(json, "args", '{');
	json_add_text(json, "module", module ? module_name(module) : "");
	if (slice->longest.file)
		json_add_text(json, "file", slice->longest.file);
	if (slice->longest.line)
		json_add_count(json, "line", slice->longest.line);
	json_close(json, "}}");
}

static void add_wait_event(struct slice_writer *writer, char phase)
{
	const char *state = thread_state_name(writer->wait->state);

	writer->text.size = 0;
	buffer_add_byte(&writer->text, '[');
	stack_describe_wait(writer->wait, &writer->text);
	buffer_add_byte(&writer->text, ']');
	open_event(writer, phase, state, buffer_text(&writer->text));
	if (phase == 'E') {
		json_open(writer->json, "args", '{');
		json_add_text(writer->json, "state", state);
		json_close(writer->json, "}");
	}
	json_close(writer->json, "}");
}

/* Leaves `depth` functions open, and no wait. */
static void end_slices(struct slice_writer *writer, size_t depth)
{
	if (writer->wait)
		add_wait_event(writer, 'E');
	writer->wait = NULL;
	while (writer->slices.count > depth)
		end_slice(writer, &writer->slices.items[--writer->slices.count]);
}

/* Labels do not nest with functions, so they are asynchronous events, with a row of their own. */
static void add_label_event(struct slice_writer *writer, char phase)
{
	if (!writer->labels)
		return;
	writer->text.size = 0;
	label_set_describe(writer->labels, &writer->text);
	open_event(writer, phase, "label", buffer_text(&writer->text));
	json_add_format(writer->json, "id", "\"0x%" PRIx32 "\"", writer->track->tid);
	json_close(writer->json, "}");
}

static void set_labels(struct slice_writer *writer, const struct label_set *labels)
{
	if (labels == writer->labels)
		return;
	add_label_event(writer, 'e');
	writer->labels = labels;
	add_label_event(writer, 'b');
}

static void note_line(struct slice *slice, struct symbol symbol, int64_t length)
{
	/* The profile holds each path once. */
	if (slice->latest.file != symbol.file || slice->latest.line != symbol.line)
		slice->latest = (struct line_stay){ symbol.file, symbol.line, 0 };
	slice->latest.length += length;
	if (slice->latest.length > slice->longest.length)
		slice->longest = slice->latest;
}

/* Returns the slice at `depth`, which is begun unless it is already that of `function`. */
static struct slice *enter(struct slice_writer *writer, size_t depth,
			   const struct function *function)
{
	if (depth >= writer->slices.count || writer->slices.items[depth].function != function) {
		end_slices(writer, depth);
		*PUSH(&writer->slices) = (struct slice){ .function = function };
		open_function_event(writer, 'B', function);
		json_close(writer->json, "}");
	}
	return &writer->slices.items[depth];
}

/* Returns how many functions the stack has. */
static size_t enter_functions(struct slice_writer *writer, const struct stack *stack,
			      int64_t length)
{
	size_t depth = 0;

	if (!stack->leaf)
		enter(writer, depth++, &unknown_function);
	for (size_t at = 0, count = stack_path(stack, writer->path); at < count; at++) {
		const struct location *location = writer->path[at];

		for (size_t i = location->function_count; i-- > 0;)
			note_line(enter(writer, depth++, location->functions[i]),
				  frame_function(location->frame, i), length);
	}
	return depth;
}

static void end_all(struct slice_writer *writer)
{
	end_slices(writer, 0);
	set_labels(writer, NULL);
}

static void add_sample(struct slice_writer *writer, const struct stack *stack, struct span span)
{
	if (span.end == span.start)
		return;
	if (span.start != writer->time)
		end_all(writer);
	writer->time = span.start;
	set_labels(writer, stack->labels);

	size_t depth = enter_functions(writer, stack, span.end - span.start);
	const struct stack *wait = writer->wait;
	if (depth < writer->slices.count ||
	    (wait && (wait->state != stack->state || wait->syscall != stack->syscall)))
		end_slices(writer, depth);
	if (!writer->wait && stack_is_waiting(stack)) {
		writer->wait = stack;
		add_wait_event(writer, 'B');
	}
	writer->time = span.end;
}

static bool has_real_times(const struct timeline *timeline)
{
	return timeline->timed && profile_weighs_time(timeline->profile);
}

char *describe_axis(const struct timeline *timeline)
{
	SCOPED(buffer) text = { 0 };

	if (has_real_times(timeline) || timeline->tracks.count == 0)
		return NULL;
	if (profile_weighs_time(timeline->profile))
		return text_copy("the input has no times, so its samples stand end to end");
	buffer_add_text(&text, "samples stand end to end, with a microsecond for ");
	quantity_add_weight(&text, 1, timeline->profile->header.unit);
	return buffer_take_text(&text);
}

/* Leaves out a text that is NULL or empty. */
static void add_fact(struct buffer *json, const char *key, const char *text)
{
	if (text && *text)
		json_add_text(json, key, text);
}

static void add_facts(struct buffer *json, const struct timeline *timeline)
{
	const struct profile *profile = timeline->profile;
	AUTO_FREE char *axis = describe_axis(timeline);
	SCOPED(buffer) totals = { 0 };
	SCOPED(buffer) gaps = { 0 };

	profile_describe_totals(profile, &totals);
	profile_describe_gaps(profile, &gaps);
	json_open(json_new_line(json), "otherData", '{');
	add_fact(json, "version", "profpipe " PROFPIPE_VERSION);
	add_fact(json, "command", profile->header.command);
	add_fact(json, "host", profile->header.host);
	add_fact(json, "totals", buffer_text(&totals));
	add_fact(json, "gaps", buffer_text(&gaps));
	add_fact(json, "axis", axis);
	json_close(json, "}");
}

static void add_name(struct buffer *json, const struct track_name *track, const char *kind,
		     const char *name)
{
	open_trace_event(json, track, 'M');
	json_add_text(json, "name", kind);
	json_open(json, "args", '{');
	json_add_text(json, "name", name);
	json_close(json, "}}");
}

static void add_names(struct buffer *json, const struct track_name *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || names[i].pid != names[i - 1].pid)
			add_name(json, &names[i], "process_name", names[i].process);
		add_name(json, &names[i], "thread_name", names[i].thread);
	}
}

static struct error *write_track(struct slice_writer *writer, const struct timeline *timeline,
				 const struct timeline_track *track, int64_t origin,
				 struct output *output)
{
	double scale = profile_weighs_time(timeline->profile) ? 1 : OTHER_UNIT_SCALE;
	AUTO_FREE struct span *spans = has_real_times(timeline) ? spans_in_time(timeline, track) :
								  spans_end_to_end(track, scale);

	for (size_t i = 0; i < track->samples.count; i++) {
		add_sample(writer, &timeline->profile->stacks.items[track->samples.items[i].stack],
			   (struct span){ spans[i].start - origin, spans[i].end - origin });
		TRY(output_drain(output));
	}
	end_all(writer);
	return NULL;
}

struct error *write_trace(const struct timeline *timeline, struct output *output)
{
	struct buffer *json = &output->buffer;
	SCOPED(arena) arena = { 0 };
	const struct track_name *names = timeline_name_tracks(timeline, &arena);
	SCOPED(slice_writer) writer = { .json = json };
	int64_t origin = has_real_times(timeline) ? spans_origin(timeline) : 0;

	json_open(json, NULL, '{');
	json_open(json, "traceEvents", '[');
	add_names(json, names, timeline->tracks.count);
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		writer.track = &names[i];
		TRY(write_track(&writer, timeline, &timeline->tracks.items[i], origin, output));
	}
	json_close(json, "\n]");
	json_add_text(json, "displayTimeUnit", "ms");
	add_facts(json, timeline);
	json_close(json, "}\n");
	return NULL;
}
