#include "fold.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/hash.h"

enum { COUNT_ROOM = sizeof(" 18446744073709551615") };

struct line {
	char *text; /* the stack, with room to append the count */
	uint64_t value;
};

struct folder {
	const struct profile *profile;
	struct fold_options options;
	bool was_folded; /* what came as folded stacks goes out as it came */
	struct arena arena;
	const char **location_texts; /* by index */
	const struct location **path;
	struct buffer text;
	struct buffer name;
	struct table line_numbers; /* by the hash of the text */
	struct {
		struct line *items;
		size_t count;
		size_t capacity;
	} lines;
};

static void folder_deinit(struct folder *folder)
{
	arena_deinit(&folder->arena);
	buffer_deinit(&folder->text);
	buffer_deinit(&folder->name);
	table_deinit(&folder->line_numbers);
	free(folder->lines.items);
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

static void add_function(struct folder *folder, const struct frame *frame, size_t index)
{
	struct symbol symbol = frame_function(frame, index);

	add_name(&folder->text, symbol.function);
	if (folder->options.lines && symbol.file) {
		buffer_add_text(&folder->text, " (");
		add_name(&folder->text, basename(symbol.file));
		buffer_printf(&folder->text, ":%" PRIu32 ")", symbol.line);
	}
	if (folder->options.annotate)
		buffer_add_text(&folder->text, annotation(frame, index));
}

/* Each function of the location, outermost first, with a semicolon after it. */
static const char *spell_location(struct folder *folder, const struct location *location)
{
	folder->text.size = 0;
	for (size_t i = location->function_count; i-- > 0;) {
		add_function(folder, location->frame, i);
		buffer_add_byte(&folder->text, ';');
	}
	return arena_copy_text(&folder->arena, buffer_text(&folder->text), folder->text.size);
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

static void spell_stack(struct folder *folder, const struct stack *stack)
{
	size_t depth = stack_path(stack, folder->path);

	folder->text.size = folder->name.size = 0;
	profile_describe_thread(folder->profile, stack->thread, &folder->name);
	if (folder->name.size > 0 || depth == 0) {
		add_name(&folder->text,
			 folder->name.size ? buffer_text(&folder->name) : "[unknown]");
		buffer_add_byte(&folder->text, ';');
	}
	for (size_t i = 0; i < depth; i++)
		buffer_add_text(&folder->text, folder->location_texts[folder->path[i]->index]);
	folder->text.size--;
	if (!folder->was_folded)
		disambiguate(&folder->text);
}

static void add_line(struct folder *folder, const char *text, size_t size, uint64_t value)
{
	uint64_t key = hash_bytes(0, text, size);
	uint64_t number = table_get_number(&folder->line_numbers, key);

	if (!number) {
		char *copy = arena_allocate(&folder->arena, 1, size + COUNT_ROOM);

		*PUSH(&folder->lines) = (struct line){ memcpy(copy, text, size), 0 };
		number = folder->lines.count;
		table_put_number(&folder->line_numbers, key, number);
	}
	folder->lines.items[number - 1].value += value;
}

static void gather_lines(struct folder *folder)
{
	const struct profile *profile = folder->profile;

	for (size_t i = 0; i < profile->locations.count; i++)
		folder->location_texts[i] = spell_location(folder, profile->locations.items[i]);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		uint64_t value = folder->options.weight ? stack->weight : stack->count;

		if (value == 0 && stack->weight > 0) /* measured time that fell short of a sample */
			continue;
		spell_stack(folder, stack);
		add_line(folder, buffer_text(&folder->text), folder->text.size, value);
	}
	if (profile->partial)
		add_line(folder, MARKER_PARTIAL, strlen(MARKER_PARTIAL), 0);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->text, ((const struct line *)right)->text);
}

static struct error *write_lines(struct line *lines, size_t count, struct output *output)
{
	for (size_t i = 0; i < count; i++)
		snprintf(strchr(lines[i].text, '\0'), COUNT_ROOM, " %" PRIu64, lines[i].value);
	if (count > 1)
		qsort(lines, count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < count; i++) {
		buffer_add_text(&output->buffer, lines[i].text);
		buffer_add_byte(&output->buffer, '\n');
		TRY(output_drain(output));
	}
	return NULL;
}

struct error *write_folded(const struct profile *profile, const struct fold_options *options,
			   struct output *output)
{
	SCOPED(folder) folder = { .profile = profile, .options = *options };
	const char *backend = profile->header.backend;

	folder.was_folded = backend && !strcmp(backend, BACKEND_FOLDED);
	folder.options.annotate |= folder.was_folded;
	folder.location_texts = arena_allocate(&folder.arena, profile->locations.count,
					       sizeof(*folder.location_texts));
	folder.path = arena_allocate(&folder.arena, MAX_STACK_DEPTH, sizeof(*folder.path));
	gather_lines(&folder);
	return write_lines(folder.lines.items, folder.lines.count, output);
}
