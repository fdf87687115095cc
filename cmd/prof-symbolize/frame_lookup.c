#include "frame_lookup.h"

#include <stdlib.h>

#include "elf/demangle.h"

_Static_assert((int)MAX_PLACES <= (int)MAX_INLINE_DEPTH, "a frame must hold any location");

void frame_lookup_clear(struct frame_lookup *lookup)
{
	table_deinit(&lookup->named);
	late_maps_deinit(&lookup->late_maps);
	catalog_deinit(&lookup->catalog);
}

void frame_lookup_deinit(struct frame_lookup *lookup)
{
	frame_lookup_clear(lookup);
	free(lookup->waiting.items);
}

/* Counts the names and files that the frame has. */
static size_t count_known_fields(const struct frame *frame)
{
	size_t facts = 0;

	for (size_t i = 0; i < frame->symbol_count; i++)
		facts += (size_t)(frame->symbols[i].function != NULL) +
			 (frame->symbols[i].file != NULL);
	return facts;
}

static bool has_gaps(const struct frame *frame)
{
	return count_known_fields(frame) < 2 * frame_function_count(frame);
}

/* Imported text gives only a module's path, and that proves nothing about the file there now. */
static bool can_look_up(const struct frame *frame)
{
	return frame->kind == FRAME_NATIVE && frame->module &&
	       (frame->flags & (FRAME_HAS_ADDRESS | FRAME_INLINED)) == FRAME_HAS_ADDRESS &&
	       (frame->module->build_id_size || frame->module->file_size);
}

static struct frame drop_unwanted_inlines(const struct frame_lookup *lookup, struct frame frame)
{
	if (!lookup->keeps_inlined && frame.symbol_count > 1) {
		frame.symbols += frame.symbol_count - 1;
		frame.symbol_count = 1;
	}
	return frame;
}

static void set_result(struct frame_lookup *lookup, const struct frame *frame,
		       const struct frame *best)
{
	struct frame draft = drop_unwanted_inlines(lookup, *best);

	if (best != frame || draft.symbol_count != frame->symbol_count)
		best = catalog_frame(&lookup->catalog, &draft);
	table_put(&lookup->named, frame->fingerprint, best);
}

/* Imported profiles and the maps of JIT compilers may have names as they were linked. */
static const struct frame *with_demangled_names(struct frame_lookup *lookup,
						const struct frame *frame)
{
	struct symbol symbols[MAX_INLINE_DEPTH];
	struct frame draft = *frame;

	for (size_t i = 0; i < frame->symbol_count && frame->kind != FRAME_SCRIPT; i++) {
		const char *linked = frame->symbols[i].function;
		AUTO_FREE char *demangled = linked ? demangle(linked) : NULL;

		if (!demangled)
			continue;
		if (draft.symbols != symbols)
			draft.symbols = memcpy(symbols, frame->symbols,
					       frame->symbol_count * sizeof(*symbols));
		symbols[i].function = catalog_text(&lookup->catalog, demangled);
		symbols[i].linkage_name = linked;
	}
	return draft.symbols == symbols ? catalog_frame(&lookup->catalog, &draft) : frame;
}

void frame_lookup_add(struct frame_lookup *lookup, const struct frame *frame)
{
	if (frame_lookup_get(lookup, frame))
		return;
	set_result(lookup, frame,
		   with_demangled_names(
			   lookup, late_maps_name(&lookup->late_maps, frame, &lookup->catalog)));
	if (has_gaps(frame) && can_look_up(frame))
		*PUSH(&lookup->waiting) = frame;
}

/* Uses the location only where it tells more than the frame already does. */
static void apply(struct frame_lookup *lookup, const struct frame *frame,
		  const struct source_location *location)
{
	struct symbol symbols[MAX_PLACES];
	struct frame draft = *frame;

	for (size_t i = 0; i < location->count; i++) {
		const struct source_place *place = &location->places[i];

		symbols[i] = (struct symbol){ place->function, place->linkage_name, place->file,
					      place->line, place->start_line };
	}
	draft.symbols = symbols;
	draft.symbol_count = (uint32_t)location->count;
	if (location->count && frame->symbol_count && !symbols[location->count - 1].function) {
		const struct frame *named = frame_lookup_get(lookup, frame);
		const struct symbol *known = &named->symbols[named->symbol_count - 1];

		symbols[location->count - 1].function = known->function;
		symbols[location->count - 1].linkage_name = known->linkage_name;
	}
	if (location->function_start && !(frame->flags & FRAME_HAS_START)) {
		draft.function_start = location->function_start;
		draft.flags |= FRAME_HAS_START;
	}
	if (count_known_fields(&draft) > count_known_fields(frame))
		set_result(lookup, frame, &draft);
}

/* A recording has link-time addresses, and the size of each file. pprof has neither. */
static struct file_mapping run_time_mapping(const struct module *module)
{
	const struct module_segment *segment = module->segments;

	if (module->file_size || module->segment_count != 1)
		return (struct file_mapping){ 0 };
	return (struct file_mapping){ segment->address, segment->size, segment->file_offset };
}

static struct lookup_request begin_request(const struct module *module, const uint64_t *addresses)
{
	return (struct lookup_request){
		.binary = { module->path, module->build_id, module->build_id_size,
			    module->file_size, module->file_time },
		.mapping = run_time_mapping(module),
		.addresses = addresses,
		.naming = NAMES_DISTINCT,
	};
}

static int compare_by_module_and_address(const void *left, const void *right)
{
	const struct frame *first = *(const struct frame *const *)left;
	const struct frame *second = *(const struct frame *const *)right;

	return COMPARE(first->module->fingerprint, second->module->fingerprint) ?:
		       COMPARE(first->address, second->address);
}

void frame_lookup_run(struct frame_lookup *lookup)
{
	const struct frame **frames = lookup->waiting.items;
	size_t count = lookup->waiting.count;

	if (!count)
		return;
	SORT(frames, count, compare_by_module_and_address);

	AUTO_FREE uint64_t *addresses = memory_allocate(count, sizeof(*addresses));
	LIST_OF(struct lookup_request) requests = { 0 }; /* one for each module */

	for (size_t i = 0; i < count; i++) {
		if (i == 0 || frames[i]->module->fingerprint != frames[i - 1]->module->fingerprint)
			*PUSH(&requests) = begin_request(frames[i]->module, addresses + i);
		addresses[i] = frame_symbol_address(frames[i]);
		requests.items[requests.count - 1].count++;
	}
	AUTO_FREE struct lookup_reply *replies = memory_allocate(requests.count, sizeof(*replies));

	symbolizer_look_up(lookup->symbolizer, requests.items, replies, requests.count);
	for (size_t i = 0; i < requests.count; i++) {
		for (size_t j = 0; j < requests.items[i].count; j++, frames++) {
			apply(lookup, *frames, &replies[i].locations[j]);
			summary_add_frame(lookup->summary, frame_lookup_get(lookup, *frames),
					  &replies[i]);
		}
		lookup_reply_deinit(&replies[i]);
	}
	free(requests.items);
	lookup->waiting.count = 0;
}
