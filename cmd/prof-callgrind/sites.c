#include "sites.h"

static struct routine *add_routine(struct sites *sites, struct routine draft)
{
	draft.index = sites->routine_count++;
	return arena_copy(&sites->arena, &draft, sizeof(draft));
}

/* The viewers tell namesakes apart by their objects and files, but by nothing finer. */
static const char *routine_name(const struct function *function)
{
	return function->file && !function->distinction.by_line ? function->plain_name :
								  function->name;
}

/* `routines` has those made so far, by the index of their function. */
static const struct routine *find_routine(struct sites *sites, struct routine **routines,
					  const struct location *location, size_t index)
{
	const struct function *function = location->functions[index];
	const struct frame *frame = location->frame;
	struct routine **routine = &routines[function->index];

	if (!*routine)
		*routine = add_routine(
			sites, (struct routine){
				       .name = routine_name(function),
				       .object = function->module ? function->module->path : NULL,
				       .file = function->file,
				       .line = function->start_line,
			       });
	if (!(*routine)->address && frame->flags & FRAME_HAS_START &&
	    !frame_function_is_inlined(frame, index))
		(*routine)->address = frame->function_start;
	return *routine;
}

/*
 * A call is placed at its return address. KCachegrind shows no assembly for an address within an
 * instruction, and where the call instruction begins is not known.
 */
static void add_sites(struct sites *sites, struct routine **routines,
		      const struct location *location)
{
	const struct frame *frame = location->frame;

	sites->firsts[location->index] = sites->count;
	for (size_t i = 0; i < location->function_count; i++) {
		struct symbol symbol = frame_function(frame, i);
		const struct routine *routine = find_routine(sites, routines, location, i);
		bool has_line = symbol.file && symbol.line;

		sites->items[sites->count++] = (struct source_site){
			.routine = routine,
			.file = has_line ? symbol.file : routine->file,
			.address = frame->flags & FRAME_HAS_ADDRESS ? frame->address : 0,
			.line = has_line ? symbol.line : 0,
			.routine_index = (uint32_t)routine->index,
		};
	}
}

void sites_init(struct sites *sites, const struct profile *profile)
{
	AUTO_FREE struct routine **routines =
		memory_allocate(profile->functions.count, sizeof(*routines));
	size_t count = 1;

	*sites = (struct sites){ 0 };
	for (size_t i = 0; i < profile->locations.count; i++)
		count += profile->locations.items[i]->function_count;
	sites->items = arena_allocate(&sites->arena, count, sizeof(*sites->items));
	sites->firsts =
		arena_allocate(&sites->arena, profile->locations.count, sizeof(*sites->firsts));
	sites->items[sites->count++].routine =
		add_routine(sites, (struct routine){ .name = "[all]" });
	for (size_t i = 0; i < profile->locations.count; i++)
		add_sites(sites, routines, profile->locations.items[i]);
}

void sites_deinit(struct sites *sites)
{
	arena_deinit(&sites->arena);
}
