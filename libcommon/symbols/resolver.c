#include "symbols/resolver.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/table.h"
#include "elf/demangle.h"
#include "elf/symbol_table.h"
#include "symbols/cache.h"
#include "symbols/debug_info.h"
#include "symbols/go_places.h"

struct resolver {
	char *path;
	struct binary_files files;
	struct location_cache *cache;  /* or NULL */
	struct debug_info *debug_info; /* or NULL */
	struct go_table *go_table;     /* or NULL; only where there is no DWARF */
	struct symbol_table *symbols;  /* NULL until it is needed */
	struct table demangled;	       /* by the hash of the mangled name */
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
	if (files->binary && !binary_files_dwarf(files))
		note_problem(resolver, go_table_open(files->binary, &resolver->go_table));
	if (sources == USE_SYMBOL_TABLES || !binary_files_dwarf(files))
		return resolver;
	resolver->debug_info = debug_info_create(binary_files_dwarf(files), files->supplement,
						 resolver->path, context->paths);
	if (context->cache_folder)
		resolver->cache = cache_open(context->cache_folder, files);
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
	table_deinit(&resolver->demangled);
	arena_deinit(&resolver->arena);
	free(resolver->places.items);
	free(resolver->path);
	free(resolver);
}

/* Of a binary and its debug file, one may be sound though the other is not. */
static void load_symbols(struct resolver *resolver)
{
	struct elf_file *binary = resolver->files.binary;
	struct elf_file *debug = resolver->files.debug;
	struct elf_file *attempts[][2] = {
		{ binary, debug }, { binary, NULL }, { NULL, debug }, { NULL, NULL }
	};

	for (size_t i = 0; i < COUNT_OF(attempts) && !resolver->symbols; i++)
		note_problem(resolver, symbol_table_create(attempts[i][0], attempts[i][1],
							   &resolver->symbols));
	note_problem(resolver, symbol_table_take_problem(resolver->symbols));
}

/*
 * The symbol table names the outermost function even where DWARF does. It knows the public alias,
 * and the full name of a C++ function with internal linkage; and so a function is called the same
 * with its debug file and without.
 */
static uint64_t name_outermost(struct resolver *resolver, uint64_t address)
{
	struct place_list *places = &resolver->places;
	struct elf_symbol symbol;

	if (!resolver->symbols)
		load_symbols(resolver);
	if (!symbol_table_find(resolver->symbols, address, &symbol))
		return 0;
	if (!places->count)
		*PUSH(places) = (struct source_place){ 0 };
	struct source_place *outermost = &places->items[places->count - 1];

	if (outermost->function && !symbol.sized)
		return 0;
	outermost->function = symbol.name;
	return symbol.start;
}

static void demangle_place(struct resolver *resolver, struct source_place *place)
{
	if (!place->function || place->function[0] != '_')
		return;
	uint64_t key = hash_text(0, place->function);
	const char *known = table_get(&resolver->demangled, key);

	if (!known) {
		AUTO_FREE char *plain = demangle(place->function);

		if (!plain)
			return;
		known = arena_copy_text(&resolver->arena, plain, strlen(plain));
		table_put(&resolver->demangled, key, known);
	}
	place->linkage_name = place->function;
	place->function = known;
}

static struct source_location look_up(struct resolver *resolver, uint64_t address)
{
	struct place_list *places = &resolver->places;

	places->count = 0;
	if (resolver->debug_info)
		note_problem(resolver, debug_info_find(resolver->debug_info, address, places));
	if (resolver->go_table)
		note_problem(resolver, go_places_find(resolver->go_table, address, places));
	uint64_t start = name_outermost(resolver, address);

	for (size_t i = 0; i < places->count; i++)
		demangle_place(resolver, &places->items[i]);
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

bool resolver_has_lines(const struct resolver *resolver)
{
	return resolver->debug_info || resolver->go_table;
}

const struct error *resolver_problem(const struct resolver *resolver)
{
	return resolver->files.problem;
}
