#include "symbols/resolver.h"

#include "base/dictionary.h"
#include "elf/demangle.h"
#include "elf/go_module.h"
#include "elf/go_table.h"
#include "elf/symbol_name.h"
#include "elf/symbol_table.h"
#include "symbols/cache.h"
#include "symbols/debug_info.h"

struct resolver {
	char *path;
	struct binary_files files;
	struct location_cache *cache;  /* or NULL */
	struct debug_info *debug_info; /* or NULL */
	struct go_table *go_table;     /* or NULL; only where there is no DWARF */
	struct symbol_table *symbols;  /* NULL until it is needed */
	bool is_go;
	struct dictionary shown_names; /* by the address of the name as it was linked */
	struct arena arena;
	struct place_list places; /* of the address at hand */
};

static void note_problem(struct resolver *resolver, struct error *error)
{
	resolver->files.problem = error_first(resolver->files.problem, error);
}

struct resolver *resolver_create(const struct binary_identity *identity,
				 const struct resolver_context *context,
				 enum resolver_sources sources)
{
	struct resolver *resolver = memory_allocate(1, sizeof(*resolver));
	struct binary_files *files = &resolver->files;

	resolver->path = text_copy(identity->path);
	binary_files_find(files, identity, context->paths, context->servers);
	resolver->is_go = elf_is_go(files->binary) || elf_is_go(files->debug);
	if (files->binary && !binary_files_dwarf(files))
		note_problem(resolver, go_table_open(files->binary, &resolver->go_table));
	if (sources == USE_SYMBOL_TABLES || !binary_files_dwarf(files))
		return resolver;
	resolver->debug_info = debug_info_create(binary_files_dwarf(files), files->supplement,
						 resolver->path, context->paths, context->naming);
	if (context->cache_folder)
		resolver->cache = cache_open(context->cache_folder, files, context->naming);
	return resolver;
}

void resolver_save(const struct resolver *resolver)
{
	if (resolver->cache && !resolver->files.problem)
		cache_save(resolver->cache);
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	cache_destroy(resolver->cache);
	debug_info_destroy(resolver->debug_info);
	go_table_destroy(resolver->go_table);
	symbol_table_destroy(resolver->symbols);
	binary_files_deinit(&resolver->files);
	dictionary_deinit(&resolver->shown_names);
	arena_deinit(&resolver->arena);
	free(resolver->places.items);
	free(resolver->path);
	free(resolver);
}

/* A Go binary without DWARF has files, lines and inlined calls in its pclntab. */
static struct error *find_go_places(const struct go_table *table, uint64_t address,
				    struct place_list *places)
{
	struct go_inlined_call call = { .call_address = address };
	struct go_function function;

	if (!go_table_find(table, address, &function))
		return NULL;
	do {
		struct source_place place = { 0 };

		go_function_line(table, &function, call.call_address, &place.file, &place.line);
		struct error *error =
			go_function_inlined_call(table, &function, call.call_address, &call);

		if (error) {
			places->count = 0;
			return error;
		}
		place.function = call.name ? call.name : function.name;
		place.start_line = call.name ? call.start_line : function.start_line;
		*PUSH(places) = place;
	} while (call.name && places->count < MAX_PLACES);
	return NULL;
}

/*
 * The symbol table names the outermost function even where DWARF does. It knows the public alias,
 * and the full name of a C++ function with internal linkage; and so a function is called the same
 * with its debug file and without.
 */
static uint64_t name_outermost(struct resolver *resolver, uint64_t address)
{
	struct place_list *places = &resolver->places;
	struct binary_files *files = &resolver->files;
	struct elf_symbol symbol;

	if (!resolver->symbols)
		resolver->symbols =
			symbol_table_create(files->binary, files->debug, &files->problem);
	if (!symbol_table_find(resolver->symbols, address, &symbol))
		return 0;
	if (!places->count)
		*PUSH(places) = (struct source_place){ 0 };
	struct source_place *outermost = &places->items[places->count - 1];

	if (outermost->function && !symbol.sized)
		return 0;
	if (!outermost->linkage_name) /* else DWARF has improved on that name */
		outermost->function = symbol.name;
	return symbol.start;
}

/* A function as it is shown: the same whether DWARF or a symbol named it. */
struct shown_name {
	const char *function;
	const char *linkage_name;
};

static struct shown_name make_shown_name(struct resolver *resolver, const char *linked)
{
	AUTO_FREE char *demangled = demangle(linked);
	/* What follows a dot in a name of Go is no suffix. */
	size_t length = resolver->is_go && !demangled ? strlen(linked) : symbol_name_stem(linked);
	const char *stem =
		linked[length] == '.' ? arena_copy_text(&resolver->arena, linked, length) : linked;

	if (!demangled)
		return (struct shown_name){ stem, NULL };
	return (struct shown_name){ arena_text(&resolver->arena, demangled), stem };
}

static void set_shown_name(struct resolver *resolver, struct source_place *place)
{
	const char *linked = place->function;

	if (!linked || place->linkage_name || (linked[0] != '_' && !strchr(linked, '.')))
		return;
	struct shown_name *shown =
		DICTIONARY_RECORD(&resolver->shown_names, struct shown_name, (uintptr_t)linked);

	if (!shown->function)
		*shown = make_shown_name(resolver, linked);
	place->function = shown->function;
	place->linkage_name = shown->linkage_name;
}

static struct source_location look_up(struct resolver *resolver, uint64_t address)
{
	struct place_list *places = &resolver->places;

	places->count = 0;
	if (resolver->debug_info)
		note_problem(resolver, debug_info_find(resolver->debug_info, address, places));
	if (resolver->go_table)
		note_problem(resolver, find_go_places(resolver->go_table, address, places));
	uint64_t start = name_outermost(resolver, address);

	for (size_t i = 0; i < places->count; i++)
		set_shown_name(resolver, &places->items[i]);
	return (struct source_location){ places->items, places->count, start };
}

struct source_location resolver_find(struct resolver *resolver, uint64_t address)
{
	const struct source_location *known =
		resolver->cache ? cache_get(resolver->cache, address) : NULL;
	struct source_location location = known ? *known : look_up(resolver, address);

	if (resolver->cache && !known && !resolver->files.problem)
		cache_put(resolver->cache, address, &location);
	return location;
}

/* A debug file keeps the addresses of the segments, but not their offsets. */
static uint64_t bias_by_size(const struct elf_file *debug, const struct file_mapping *mapping)
{
	for (size_t i = 0; i < debug->segment_count; i++) {
		const struct elf_segment *segment = &debug->segments[i];

		if (segment->type != PT_LOAD || !(segment->flags & PF_X))
			continue;
		for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4) {
			uint64_t start = segment->address & -page;
			uint64_t end = (segment->address + segment->memory_size + page - 1) & -page;

			if (end - start == mapping->size && mapping->start % page == 0)
				return mapping->start - start;
		}
	}
	return 0;
}

uint64_t resolver_load_bias(const struct resolver *resolver, const struct file_mapping *mapping,
			    uint64_t address)
{
	const struct elf_file *binary = resolver->files.binary;
	const struct elf_file *elf = binary ? binary : resolver->files.debug;
	uint64_t linked;

	if (!elf || elf->type != ET_DYN || address - mapping->start >= mapping->size)
		return 0;
	if (!binary)
		return bias_by_size(elf, mapping);
	/* Writers whose addresses are link-time ones make up a mapping of all memory. */
	if (!mapping->start && mapping->size > elf->size + (64 << 10))
		return 0;
	return elf_offset_to_address(elf, address - mapping->start + mapping->offset, &linked) ?
		       address - linked :
		       0;
}

bool resolver_has_lines(const struct resolver *resolver)
{
	return resolver->debug_info || resolver->go_table;
}

const struct error *resolver_problem(const struct resolver *resolver)
{
	return resolver->files.problem;
}
