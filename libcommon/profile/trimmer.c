#include "profile/trimmer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/function.h"
#include "stream/catalog.h"

/* How many components of a path an expression may name to pick one of several namesakes. */
enum { MAX_DISTINCTION_DEPTH = 8 };

/* What the rules make of a frame. Each distinct frame is trimmed once. */
struct trimmed_frame {
	bool focused;
	bool ignored;
	/* What --hide leaves, and what all rules do. Each is NULL if that is nothing. */
	const struct frame *unhidden;
	const struct frame *kept;
};

struct trimmer {
	struct reader reader;
	struct reader *inner;
	const struct trim_rules *rules;
	struct catalog catalog;
	struct table trimmed_frames; /* by the frame's fingerprint */
	const struct trimmed_frame *stack[MAX_STACK_DEPTH];
	const struct frame *frames[MAX_STACK_DEPTH];
};

static void forget_frames(struct trimmer *trimmer)
{
	catalog_deinit(&trimmer->catalog);
	table_deinit(&trimmer->trimmed_frames);
}

static bool changes_nothing(const struct trim_rules *rules)
{
	return !rules->focus.text && !rules->ignore.text && !rules->hide.text &&
	       !rules->own.hidden.text && !rules->only_own;
}

/* `line` is 0 to leave it out. */
static bool matches_with(const struct pattern *pattern, const char *name, const char *place,
			 uint32_t line)
{
	AUTO_FREE char *shown = line ? text_format("%s (%s:%" PRIu32 ")", name, place, line) :
				       text_format("%s (%s)", name, place);

	return pattern_matches(pattern, shown);
}

/* Later namesakes are not known yet, so this tries each distinction that a view might show. */
static bool matches_distinction(const struct pattern *pattern, const struct frame *frame,
				const struct symbol *symbol)
{
	const char *tail = NULL;

	for (unsigned depth = 1; tail != symbol->file && depth <= MAX_DISTINCTION_DEPTH; depth++) {
		tail = path_tail(symbol->file, depth);
		if (matches_with(pattern, symbol->function, tail, 0) ||
		    matches_with(pattern, symbol->function, tail, symbol->start_line))
			return true;
	}
	return frame->module &&
	       matches_with(pattern, symbol->function, module_name(frame->module), 0);
}

static bool matches(const struct pattern *pattern, const struct frame *frame, size_t index)
{
	struct symbol symbol = frame_function(frame, index);

	if (!pattern->text)
		return false;
	return pattern_matches(pattern, symbol.function) ||
	       (strstr(pattern->text, " \\(") && matches_distinction(pattern, frame, &symbol));
}

/* [truncated] cannot be hidden, or a stack that was cut would look whole. */
static bool is_unhidden(const struct trim_rules *rules, const struct frame *frame, size_t index)
{
	return !matches(&rules->hide, frame, index) || !strcmp(frame->name, MARKER_TRUNCATED);
}

static bool is_kept(const struct trim_rules *rules, const struct frame *frame, size_t index)
{
	if (!is_unhidden(rules, frame, index))
		return false;
	if (rules->only_own && frame->kind != FRAME_MARKER)
		return own_code_includes(&rules->own, frame, index);
	return !own_code_hides(&rules->own, frame, index);
}

/* The frame with only the functions that pass the test, or NULL if none does. */
static const struct frame *reduce(struct trimmer *trimmer, const struct frame *frame,
				  bool (*test)(const struct trim_rules *rules,
					       const struct frame *frame, size_t index))
{
	size_t count = frame_function_count(frame);
	AUTO_FREE struct symbol *symbols = memory_allocate(count, sizeof(*symbols));
	struct frame draft = *frame;

	draft.symbols = symbols;
	draft.symbol_count = 0;
	for (size_t i = 0; i < count; i++)
		if (test(trimmer->rules, frame, i))
			symbols[draft.symbol_count++] = frame_function(frame, i);
	if (draft.symbol_count == count)
		return frame;
	return draft.symbol_count ? catalog_frame(&trimmer->catalog, &draft) : NULL;
}

static const struct trimmed_frame *trim_frame(struct trimmer *trimmer, const struct frame *frame)
{
	struct trimmed_frame *trimmed = table_get(&trimmer->trimmed_frames, frame->fingerprint);

	if (trimmed)
		return trimmed;
	trimmed = arena_allocate(&trimmer->catalog.arena, 1, sizeof(*trimmed));
	for (size_t i = 0; i < frame_function_count(frame); i++) {
		trimmed->focused |= matches(&trimmer->rules->focus, frame, i);
		trimmed->ignored |= matches(&trimmer->rules->ignore, frame, i);
	}
	trimmed->unhidden = reduce(trimmer, frame, is_unhidden);
	trimmed->kept = reduce(trimmer, frame, is_kept);
	table_put(&trimmer->trimmed_frames, frame->fingerprint, trimmed);
	return trimmed;
}

/* Returns whether the stack is wanted. If so, it is left with only the functions that are kept. */
static bool trim(struct trimmer *trimmer, struct sample *sample)
{
	bool focused = !trimmer->rules->focus.text;
	size_t functions_end = 0, depth = 0;

	for (size_t i = 0; i < sample->depth; i++) {
		const struct trimmed_frame *trimmed = trim_frame(trimmer, sample->frames[i]);

		if (trimmed->ignored)
			return false;
		focused |= trimmed->focused;
		if (trimmed->kept && trimmed->kept->kind != FRAME_MARKER)
			functions_end = i + 1;
		trimmer->stack[i] = trimmed;
	}
	size_t end = trimmer->rules->only_own && functions_end ? functions_end : sample->depth;

	for (size_t i = 0; i < end; i++) {
		const struct trimmed_frame *trimmed = trimmer->stack[i];

		trimmer->frames[depth] = functions_end ? trimmed->kept : trimmed->unhidden;
		depth += trimmer->frames[depth] != NULL;
	}
	sample->frames = trimmer->frames;
	sample->depth = depth;
	return focused;
}

static struct error *next_event(struct reader *reader, struct event *event)
{
	struct trimmer *trimmer = CONTAINER_OF(reader, struct trimmer, reader);

	do
		TRY(reader_next(trimmer->inner, event));
	while (event->type == EVENT_SAMPLE && !trim(trimmer, &event->sample));
	if (event->type == EVENT_BEGIN)
		forget_frames(trimmer);
	return NULL;
}

static void destroy(struct reader *reader)
{
	struct trimmer *trimmer = CONTAINER_OF(reader, struct trimmer, reader);

	forget_frames(trimmer);
	reader_destroy(trimmer->inner);
	free(trimmer);
}

struct reader *trimmer_open(struct reader *inner, const struct trim_rules *rules)
{
	if (changes_nothing(rules))
		return inner;

	struct trimmer *trimmer = memory_allocate(1, sizeof(*trimmer));

	trimmer->reader = (struct reader){ next_event, destroy };
	trimmer->inner = inner;
	trimmer->rules = rules;
	return &trimmer->reader;
}
