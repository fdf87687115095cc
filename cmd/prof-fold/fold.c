#include "fold.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/hash.h"
#include "profile/short_names.h"

enum { COUNT_ROOM = sizeof(" 18446744073709551615") };

struct folded_line {
	uint64_t value;
	char text[]; /* the stack, with room to append the count */
};

struct folding {
	const struct profile *profile;
	struct fold_options options;
	struct short_names *short_names; /* NULL for whole names */
	struct arena arena;
	const char **location_texts; /* by index */
	const struct location **path;
	struct buffer text;
	struct buffer name;
	struct table known_lines; /* by the hash of the text */
	LIST_OF(struct folded_line *) lines;
};

static void folding_deinit(struct folding *folding)
{
	short_names_destroy(folding->short_names);
	arena_deinit(&folding->arena);
	buffer_deinit(&folding->text);
	buffer_deinit(&folding->name);
	table_deinit(&folding->known_lines);
	free(folding->lines.items);
}

/* The format has no escapes, so its separator gives way to the nearest thing. */
static void add_name(struct buffer *text, const char *name)
{
	size_t start = text->size;

	escape_printable(text, name);
	for (size_t i = start; i < text->size; i++)
		if (text->bytes[i] == ';')
			text->bytes[i] = ':';
}

static const char *annotation(const struct frame *frame, size_t index)
{
	if (frame_function_is_inlined(frame, index))
		return "_[i]";
	return frame->kind == FRAME_KERNEL ? "_[k]" : frame->kind == FRAME_JIT ? "_[j]" : "";
}

/* A file and a line tell namesakes apart as well as a distinction does. */
static void add_line_of(struct folding *folding, const struct function *function,
			const struct symbol *symbol)
{
	unsigned depth = GREATER(function->distinction.file_depth, 1);

	add_name(&folding->text, short_name(folding->short_names, function->plain_name));
	buffer_add_text(&folding->text, " (");
	add_name(&folding->text, path_tail(symbol->file, depth));
	buffer_printf(&folding->text, ":%" PRIu32 ")", symbol->line);
}

static void add_function(struct folding *folding, const struct location *location, size_t index)
{
	const struct frame *frame = location->frame;
	const struct function *function = location->functions[index];
	struct symbol symbol = frame_function(frame, index);

	if (folding->options.lines && symbol.file)
		add_line_of(folding, function, &symbol);
	else
		add_name(&folding->text, short_name(folding->short_names, function->name));
	if (folding->options.annotate)
		buffer_add_text(&folding->text, annotation(frame, index));
}

/* Each function of the location, outermost first, with a semicolon after it. */
static const char *spell_location(struct folding *folding, const struct location *location)
{
	folding->text.size = 0;
	for (size_t i = location->function_count; i-- > 0;) {
		add_function(folding, location, i);
		buffer_add_byte(&folding->text, ';');
	}
	return arena_copy_text(&folding->arena, buffer_text(&folding->text), folding->text.size);
}

/* Readers take "worker 7 100" for a line with two counts, and "#1 100" for a comment. */
static void disambiguate(struct buffer *text)
{
	char *line = buffer_text(text);
	char *space = strrchr(line, ' ');

	if (space && space[1] && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	if (line[0] == '#')
		line[0] = '_';
}

/* Adds what has been put in `name` as a frame of its own. */
static void add_root(struct folding *folding)
{
	add_name(&folding->text, folding->name.size ? buffer_text(&folding->name) : "[unknown]");
	buffer_add_byte(&folding->text, ';');
	folding->name.size = 0;
}

static void spell_stack(struct folding *folding, const struct stack *stack)
{
	size_t depth = stack_path(stack, folding->path);

	folding->text.size = 0;
	if (folding->options.label_key) {
		stack_describe_label(stack, folding->options.label_key, &folding->name);
		add_root(folding);
	}
	profile_describe_thread(folding->profile, stack->thread, &folding->name);
	if (folding->name.size > 0 || depth == 0)
		add_root(folding);
	for (size_t i = 0; i < depth; i++)
		buffer_add_text(&folding->text, folding->location_texts[folding->path[i]->index]);
	folding->text.size--;
	if (!folding->profile->has_folded_input)
		disambiguate(&folding->text);
}

static bool has_text(const void *line, const void *text)
{
	return !strcmp(((const struct folded_line *)line)->text, text);
}

static void add_line(struct folding *folding, const char *text, size_t size, uint64_t value)
{
	uint64_t hash = hash_keyed(0, text, size);
	struct folded_line *line = table_find(&folding->known_lines, &hash, has_text, text);

	if (!line) {
		line = arena_allocate(&folding->arena, 1, sizeof(*line) + size + COUNT_ROOM);
		memcpy(line->text, text, size);
		*PUSH(&folding->lines) = line;
		table_put(&folding->known_lines, hash, line);
	}
	line->value += value;
}

static void gather_lines(struct folding *folding)
{
	const struct profile *profile = folding->profile;

	for (size_t i = 0; i < profile->locations.count; i++)
		folding->location_texts[i] = spell_location(folding, profile->locations.items[i]);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		uint64_t value = folding->options.weight ? stack->weight : stack->count;

		if (value == 0 && stack->weight > 0) /* measured time that fell short of a sample */
			continue;
		spell_stack(folding, stack);
		add_line(folding, buffer_text(&folding->text), folding->text.size, value);
	}
	if (profile->partial)
		add_line(folding, MARKER_PARTIAL, strlen(MARKER_PARTIAL), 0);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp((*(const struct folded_line *const *)left)->text,
		      (*(const struct folded_line *const *)right)->text);
}

static struct error *write_lines(struct folded_line **lines, size_t count, struct output *output)
{
	for (size_t i = 0; i < count; i++)
		snprintf(strchr(lines[i]->text, '\0'), COUNT_ROOM, " %" PRIu64, lines[i]->value);
	if (count > 1)
		qsort(lines, count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < count; i++) {
		buffer_add_text(&output->buffer, lines[i]->text);
		buffer_add_byte(&output->buffer, '\n');
		TRY(output_drain(output));
	}
	return NULL;
}

struct error *write_folded(const struct profile *profile, const struct fold_options *options,
			   struct output *output)
{
	SCOPED(folding) folding = { .profile = profile, .options = *options };

	/* What came as folded stacks goes out as it came. */
	folding.options.annotate |= profile->has_folded_input;
	if (options->short_names)
		folding.short_names = short_names_of_profile(profile);
	folding.location_texts = arena_allocate(&folding.arena, profile->locations.count,
						sizeof(*folding.location_texts));
	folding.path = arena_allocate(&folding.arena, MAX_STACK_DEPTH, sizeof(*folding.path));
	gather_lines(&folding);
	return write_lines(folding.lines.items, folding.lines.count, output);
}
