/*
 * A slice is a pair of B and E events, and its arguments are on the E. Perfetto shows those of
 * both. speedscope would make the arguments of a B part of the function's name. It also takes an E
 * and a B that are alike, and at one time, for an empty slice; with arguments on every E, none are.
 *
 * Little else can be left out. speedscope ignores an E that lacks the name of its B, and would make
 * the arguments of a single X event part of the name too.
 */
#include "slices.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json_writer.h"

enum { MICROSECOND_DECIMALS = 3 };

void slice_writer_deinit(struct slice_writer *writer)
{
	free(writer->slices.items);
	free(writer->path.items);
	buffer_deinit(&writer->text);
}

void open_trace_event(struct buffer *json, const struct track_name *track, char phase)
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
	if (phase == 'E')
		json_add_format(writer->json, "args", "{\"state\":\"%s\"}", state);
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
	for (const struct call *call = stack->leaf; call; call = call->caller)
		*PUSH(&writer->path) = call;
	while (writer->path.count > 0) {
		const struct location *location =
			writer->path.items[--writer->path.count]->location;

		for (size_t i = location->function_count; i-- > 0;)
			note_line(enter(writer, depth++, location->functions[i]),
				  frame_function(location->frame, i), length);
	}
	return depth;
}

void slice_writer_add(struct slice_writer *writer, const struct stack *stack, struct span span)
{
	if (span.end == span.start)
		return;
	if (span.start != writer->time)
		slice_writer_end(writer);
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

void slice_writer_end(struct slice_writer *writer)
{
	end_slices(writer, 0);
	set_labels(writer, NULL);
}
