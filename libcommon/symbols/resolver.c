#include "symbols/resolver.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/table.h"
#include "elf/demangle.h"
#include "elf/symbol_table.h"
#include "symbols/debug_info.h"

struct resolver {
	struct binary_files files;
	struct debug_info *debug_info; /* or NULL */
	struct symbol_table *symbols;  /* NULL until it is needed */
	struct table demangled;	       /* by the hash of the mangled name */
	struct arena arena;
	struct place_list places; /* of the address at hand */
};

struct resolver *resolver_create(const struct binary_identity *identity,
				 const struct search_paths *paths)
{
	struct resolver *resolver = memory_allocate(1, sizeof(*resolver));

	binary_files_find(&resolver->files, identity, paths);
	struct elf_file *dwarf = binary_files_dwarf(&resolver->files);

	if (dwarf)
		resolver->debug_info = debug_info_create(dwarf, resolver->files.supplement);
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	debug_info_destroy(resolver->debug_info);
	symbol_table_destroy(resolver->symbols);
	binary_files_deinit(&resolver->files);
	table_deinit(&resolver->demangled);
	arena_deinit(&resolver->arena);
	free(resolver->places.items);
	free(resolver);
}

static void note(struct resolver *resolver, struct error *error)
{
	resolver->files.problem = error_first(resolver->files.problem, error);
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
		note(resolver,
		     symbol_table_create(attempts[i][0], attempts[i][1], &resolver->symbols));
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
		*PUSH(places) = (struct place){ 0 };
	struct place *outermost = &places->items[places->count - 1];

	if (outermost->function && !symbol.sized)
		return 0;
	outermost->function = symbol.name;
	return symbol.start;
}

static void demangle_place(struct resolver *resolver, struct place *place)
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

struct location resolver_find(struct resolver *resolver, uint64_t address)
{
	struct place_list *places = &resolver->places;

	places->count = 0;
	if (resolver->debug_info)
		note(resolver, debug_info_find(resolver->debug_info, address, places));
	uint64_t start = name_outermost(resolver, address);

	for (size_t i = 0; i < places->count; i++)
		demangle_place(resolver, &places->items[i]);
	return (struct location){ places->items, places->count, start };
}

bool resolver_has_dwarf(const struct resolver *resolver)
{
	return resolver->debug_info != NULL;
}

const struct error *resolver_problem(const struct resolver *resolver)
{
	return resolver->files.problem;
}
