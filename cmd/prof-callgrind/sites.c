#include "sites.h"

#include "base/dictionary.h"

/* A stretch of code that belongs to one function, though its lines may be in several files. */
struct body {
	const char *file;
	uint32_t distance; /* from the function's first line to its nearest line in `file` */
};

struct sites_builder {
	struct sites *sites;
	struct dictionary bodies;
	struct dictionary routines;
};

static void sites_builder_deinit(struct sites_builder *builder)
{
	dictionary_deinit(&builder->bodies);
	dictionary_deinit(&builder->routines);
}

static bool has_own_start(const struct frame *frame, size_t index)
{
	return (frame->flags & FRAME_HAS_START) && !frame_function_is_inlined(frame, index);
}

static struct body *find_body(struct sites_builder *builder, const struct location *location,
			      size_t index)
{
	const struct frame *frame = location->frame;
	struct symbol symbol = frame_function(frame, index);
	bool by_start = has_own_start(frame, index);
	bool by_file =
		!by_start && (!frame_function_is_inlined(frame, index) || !symbol.start_line);
	union dictionary_value *body = DICTIONARY_AT(
		&builder->bodies, location->functions[index]->index, symbol.start_line,
		by_start ? frame->function_start : 0, by_file ? (uintptr_t)symbol.file : 0);

	if (!body->pointer)
		body->pointer = arena_allocate(&builder->sites->arena, 1, sizeof(struct body));
	return body->pointer;
}

/* Symbols give the file of a line, not of its function: that of the nearest line stands in. */
static void note_files(struct sites_builder *builder, const struct location *location)
{
	for (size_t i = 0; i < location->function_count; i++) {
		struct symbol symbol = frame_function(location->frame, i);
		struct body *body = find_body(builder, location, i);
		uint32_t distance = symbol.line - symbol.start_line;

		if (symbol.file && symbol.line && (!body->file || distance < body->distance))
			*body = (struct body){ symbol.file, distance };
	}
}

static struct routine *add_routine(struct sites *sites, struct routine draft)
{
	draft.index = sites->routine_count++;
	return arena_copy(&sites->arena, &draft, sizeof(draft));
}

static const struct routine *find_routine(struct sites_builder *builder,
					  const struct location *location, size_t index)
{
	const struct function *function = location->functions[index];
	const char *file = find_body(builder, location, index)->file;
	union dictionary_value *known =
		DICTIONARY_AT(&builder->routines, function->index, (uintptr_t)file);
	struct routine *routine = known->pointer;

	if (!routine) {
		struct routine draft = {
			.name = function->name,
			.object = function->module ? function->module->path : NULL,
			.file = file,
			.line = frame_function(location->frame, index).start_line,
		};

		routine = add_routine(builder->sites, draft);
		known->pointer = routine;
	}
	if (!routine->address && has_own_start(location->frame, index))
		routine->address = location->frame->function_start;
	return routine;
}

/*
 * A call is placed at its return address. KCachegrind shows no assembly for an address within an
 * instruction, and where the call instruction begins is not known.
 */
static void add_sites(struct sites_builder *builder, const struct location *location)
{
	struct sites *sites = builder->sites;
	const struct frame *frame = location->frame;

	sites->firsts[location->index] = sites->count;
	for (size_t i = 0; i < location->function_count; i++) {
		struct symbol symbol = frame_function(frame, i);
		const struct routine *routine = find_routine(builder, location, i);
		bool has_line = symbol.file && symbol.line;

		sites->items[sites->count++] = (struct source_site){
			.routine = routine,
			.file = has_line ? symbol.file : routine->file,
			.address = frame->flags & FRAME_HAS_ADDRESS ? frame->address : 0,
			.line = has_line ? symbol.line : 0,
		};
	}
}

void sites_init(struct sites *sites, const struct profile *profile)
{
	SCOPED(sites_builder) builder = { .sites = sites };
	size_t count = 1;

	*sites = (struct sites){ 0 };
	for (size_t i = 0; i < profile->locations.count; i++) {
		note_files(&builder, profile->locations.items[i]);
		count += profile->locations.items[i]->function_count;
	}
	sites->items = arena_allocate(&sites->arena, count, sizeof(*sites->items));
	sites->firsts =
		arena_allocate(&sites->arena, profile->locations.count, sizeof(*sites->firsts));
	sites->items[sites->count++].routine =
		add_routine(sites, (struct routine){ .name = "[all]" });
	for (size_t i = 0; i < profile->locations.count; i++)
		add_sites(&builder, profile->locations.items[i]);
}

void sites_deinit(struct sites *sites)
{
	arena_deinit(&sites->arena);
}
