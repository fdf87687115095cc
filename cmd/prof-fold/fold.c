/*
 * Lines repeat the same long names, and could take many times the memory of the profile. So a line
 * is kept as the numbers of its names, and is spelled only when it is written.
 */
#include "fold.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/dictionary.h"
#include "base/escape.h"
#include "profile/short_names.h"
#include "stream/memory_events.h"

struct folded_line {
	const uint32_t *names; /* root first */
	size_t depth;
	uint64_t value;
};

struct folding {
	const struct profile *profile;
	struct fold_options options;
	struct arena arena;
	struct dictionary name_numbers; /* each plus one */
	LIST_OF(const char *) names;
	const uint32_t **location_names; /* by index; innermost first */
	const struct location **path;
	LIST_OF(uint32_t) line; /* that is being put together */
	struct buffer text;
	struct buffer name;
	struct dictionary line_numbers; /* each plus one, by the line's names */
	LIST_OF(struct folded_line) lines;
};

static void folding_deinit(struct folding *folding)
{
	arena_deinit(&folding->arena);
	buffer_deinit(&folding->text);
	buffer_deinit(&folding->name);
	dictionary_deinit(&folding->name_numbers);
	dictionary_deinit(&folding->line_numbers);
	free(folding->names.items);
	free(folding->line.items);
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

/* The file and line take the place of whatever tells the function from its namesakes. */
static void add_line_of(struct folding *folding, const struct function *function,
			const struct symbol *symbol)
{
	unsigned depth = MAX(function->distinction.file_depth, 1);

	add_name(&folding->text, function->shown_plain_name);
	buffer_add_text(&folding->text, " (");
	add_name(&folding->text, path_tail(symbol->file, depth));
	buffer_printf(&folding->text, ":%" PRIu32 ")", symbol->line);
}

static void add_function(struct folding *folding, const struct location *location, size_t index)
{
	const struct frame *frame = location->frame;
	const struct function *function = location->functions[index];
	struct symbol symbol = frame_function(frame, index);

	if (folding->options.lines && symbol.file && symbol.line)
		add_line_of(folding, function, &symbol);
	else
		add_name(&folding->text, function->shown_name);
	if (folding->options.annotate)
		buffer_add_text(&folding->text, annotation(frame, index));
}

/* The number of the name that has been put in `text`, which is left empty. */
static uint32_t take_name(struct folding *folding)
{
	union dictionary_value *known =
		dictionary_at_text(&folding->name_numbers, buffer_text(&folding->text));

	folding->text.size = 0;
	if (!known->number) {
		*PUSH(&folding->names) = dictionary_key(known);
		known->number = folding->names.count;
	}
	return (uint32_t)known->number - 1;
}

static const uint32_t *name_location(struct folding *folding, const struct location *location)
{
	uint32_t *names = arena_allocate(&folding->arena, location->function_count, sizeof(*names));

	for (size_t i = 0; i < location->function_count; i++) {
		add_function(folding, location, i);
		names[i] = take_name(folding);
	}
	return names;
}

static void replace_byte(struct folding *folding, uint32_t *number, const char *byte)
{
	const char *name = folding->names.items[*number];

	buffer_printf(&folding->text, "%.*s_%s", (int)(byte - name), name, byte + 1);
	*number = take_name(folding);
}

/* Readers take "worker 7 100" for a line with two counts, and "#1 100" for a comment. */
static void disambiguate(struct folding *folding)
{
	uint32_t *first = folding->line.items, *last = first + folding->line.count - 1;
	const char *space = strrchr(folding->names.items[*last], ' ');

	if (space && space[1] && !space[1 + strspn(space + 1, "0123456789.")])
		replace_byte(folding, last, space);
	if (folding->names.items[*first][0] == '#')
		replace_byte(folding, first, folding->names.items[*first]);
}

/* Adds what has been put in `name` as a frame of its own. */
static void add_root(struct folding *folding)
{
	add_name(&folding->text, folding->name.size ? buffer_text(&folding->name) : UNKNOWN_NAME);
	folding->name.size = 0;

	uint32_t number = take_name(folding);
	*PUSH(&folding->line) = number;
}

static void name_stack(struct folding *folding, const struct stack *stack)
{
	size_t depth = stack_path(stack, folding->path);

	if (folding->options.label_key) {
		stack_describe_label(stack, folding->options.label_key, &folding->name);
		add_root(folding);
	}
	profile_describe_thread(folding->profile, stack->thread, &folding->name);
	if (folding->name.size > 0 || depth == 0)
		add_root(folding);
	for (size_t i = 0; i < depth; i++)
		for (size_t j = folding->path[i]->function_count; j-- > 0;)
			*PUSH(&folding->line) = folding->location_names[folding->path[i]->index][j];
	if (!folding->profile->has_folded_input)
		disambiguate(folding);
}

static void end_line(struct folding *folding, uint64_t value)
{
	size_t depth = folding->line.count;
	union dictionary_value *known = dictionary_at(&folding->line_numbers, folding->line.items,
						      depth * sizeof(uint32_t));

	if (!known->number) {
		*PUSH(&folding->lines) =
			(struct folded_line){ (const void *)dictionary_key(known), depth, 0 };
		known->number = folding->lines.count;
	}
	folding->lines.items[known->number - 1].value += value;
	folding->line.count = 0;
}

static void gather_lines(struct folding *folding)
{
	const struct profile *profile = folding->profile;

	for (size_t i = 0; i < profile->locations.count; i++)
		folding->location_names[i] = name_location(folding, profile->locations.items[i]);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		uint64_t value = folding->options.weight ? stack->weight : stack->count;

		if (value == 0 && stack->weight > 0) /* measured time that fell short of a sample */
			continue;
		name_stack(folding, stack);
		end_line(folding, value);
	}
	if (profile->partial) {
		buffer_add_text(&folding->name, MARKER_PARTIAL);
		add_root(folding);
		end_line(folding, 0);
	}
}

/* Appends what follows name `index` of the line: a semicolon, or the count. */
static void add_separator(struct buffer *text, const struct folded_line *line, size_t index)
{
	buffer_add_byte(text, index + 1 < line->depth ? ';' : ' ');
	if (index + 1 == line->depth)
		buffer_add_digits(text, line->value, 10, 1);
}

/* The text of the line from `offset` within name `index`, up to the next name. */
static const char *spell_rest(struct buffer *text, const struct folding *folding,
			      const struct folded_line *line, size_t index, size_t offset)
{
	text->size = 0;
	buffer_add_text(text, folding->names.items[line->names[index]] + offset);
	add_separator(text, line, index);
	return buffer_text(text);
}

/* The order of their bytes. No name has a semicolon, so the first that differ decide. */
static int compare_lines(const void *left, const void *right, void *context)
{
	const struct folded_line *first = left, *second = right;
	struct folding *folding = context;
	size_t index = 0;

	while (index + 1 < MIN(first->depth, second->depth) &&
	       first->names[index] == second->names[index])
		index++;

	const char *first_name = folding->names.items[first->names[index]];
	const char *second_name = folding->names.items[second->names[index]];
	size_t offset = common_prefix_length(first_name, second_name);
	if (first_name[offset] && second_name[offset])
		return (uint8_t)first_name[offset] - (uint8_t)second_name[offset];
	return strcmp(spell_rest(&folding->text, folding, first, index, offset),
		      spell_rest(&folding->name, folding, second, index, offset));
}

static struct error *write_lines(struct folding *folding, struct output *output)
{
	if (folding->lines.count > 1)
		qsort_r(folding->lines.items, folding->lines.count, sizeof(struct folded_line),
			compare_lines, folding);
	for (size_t i = 0; i < folding->lines.count; i++) {
		const struct folded_line *line = &folding->lines.items[i];

		for (size_t j = 0; j < line->depth; j++) {
			buffer_add_text(&output->buffer, folding->names.items[line->names[j]]);
			add_separator(&output->buffer, line, j);
		}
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
	/* One sample may be a block of any size. */
	folding.options.weight |= memory_event_of(&profile->header) != NULL;
	folding.location_names = arena_allocate(&folding.arena, profile->locations.count,
						sizeof(*folding.location_names));
	folding.path = arena_allocate(&folding.arena, MAX_STACK_DEPTH, sizeof(*folding.path));
	gather_lines(&folding);
	return write_lines(&folding, output);
}
