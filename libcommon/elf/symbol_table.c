#include "elf/symbol_table.h"

#include "base/arena.h"
#include "elf/go_module.h"
#include "elf/go_table.h"
#include "elf/mini_debug_info.h"
#include "elf/plt.h"
#include "elf/ranges.h"
#include "elf/symbol_entries.h"
#include "elf/symbol_name.h"

enum { VERSION_HIDDEN = 0x8000 }; /* in .gnu.version: kept only for old programs */

struct function_symbol {
	struct elf_symbol symbol;
	struct alias alias;
	bool is_stub; /* of the PLT */
};

struct symbol_table {
	LIST_OF(struct function_symbol) functions;
	struct range_map addresses; /* to indexes of `functions` */
	struct arena names;
	struct elf_file *unread_plt;	  /* few addresses are in it, so it is read on demand */
	struct elf_file *mini_debug_info; /* or NULL */
	struct go_table *go_table;	  /* of a stripped Go binary, else NULL */
	bool is_go;			  /* where main.cold is a function, and no part of main */
};

static void add_function(struct symbol_table *table, const struct function_symbol *function)
{
	const struct elf_symbol *symbol = &function->symbol;

	range_map_add(&table->addresses, symbol->start, symbol->start + symbol->size,
		      table->functions.count);
	*PUSH(&table->functions) = *function;
}

/* On Arm, $x and $d (or $x.ANYTHING) only mark where code and data begin. */
static bool is_mapping_symbol(const struct symbol_entry *entry)
{
	const char *name = entry->name;

	return entry->type == STT_NOTYPE && name[0] == '$' && name[1] &&
	       (!name[2] || name[2] == '.');
}

/* The section of a symbol that names code, or NULL. Assembly often leaves out the type. */
static const struct elf_section *code_section(const struct elf_file *elf,
					      const struct symbol_entry *entry)
{
	if (entry->type != STT_FUNC && entry->type != STT_GNU_IFUNC && entry->type != STT_NOTYPE)
		return NULL;
	if (entry->section >= elf->section_count || entry->section >= SHN_LORESERVE)
		return NULL;
	const struct elf_section *section = &elf->sections[entry->section];

	if (!(section->flags & SHF_EXECINSTR) || entry->value - section->address >= section->size)
		return NULL;
	return *entry->name && !is_mapping_symbol(entry) ? section : NULL;
}

static struct error *add_symbols(struct symbol_table *table, struct elf_file *elf, bool dynamic)
{
	struct symbol_entries symbols;
	struct cursor versions;

	TRY(symbol_entries_load(elf, elf_find_section(elf, dynamic ? ".dynsym" : ".symtab"),
				&symbols));
	TRY(elf_section_load(elf, dynamic ? elf_find_section(elf, ".gnu.version") : NULL,
			     &versions));
	for (size_t i = 0; i < symbols.count; i++) {
		struct symbol_entry entry = symbol_entries_get(&symbols, i);
		const struct elf_section *section = code_section(elf, &entry);
		struct function_symbol function = {
			.symbol = { .start = entry.value,
				    .size = entry.size,
				    .sized = entry.size != 0 },
			.alias = { entry.name, entry.binding, entry.type,
				   cursor_u16(&versions) & VERSION_HIDDEN },
		};

		if (!section)
			continue;
		/* .dynsym leaves functions out, so there the next symbol is no bound. */
		if (!function.symbol.sized)
			function.symbol.size =
				dynamic ? 1 : section->address + section->size - entry.value;
		add_function(table, &function);
	}
	return NULL;
}

static void merge_alias(struct function_symbol *kept, const struct function_symbol *other)
{
	if (other->symbol.sized != kept->symbol.sized ? other->symbol.sized :
							other->symbol.size > kept->symbol.size) {
		kept->symbol.size = other->symbol.size;
		kept->symbol.sized = other->symbol.sized;
	}
	if (alias_is_better(&other->alias, &kept->alias))
		kept->alias = other->alias;
}

/* Leaves one function at each address, and drops mere labels inside a function. */
static void resolve_overlaps(struct symbol_table *table)
{
	struct range_map *map = &table->addresses;
	size_t count = map->count;
	uint64_t covered_to = 0;

	range_map_sort(map);
	map->count = 0;
	for (size_t next = 0; next < count;) {
		struct range range = map->items[next];
		struct function_symbol *function = &table->functions.items[range.value];

		while (++next < count && map->items[next].start == range.start)
			merge_alias(function, &table->functions.items[map->items[next].value]);
		if (!function->symbol.sized && range.start < covered_to)
			continue;
		range.end = range.start + function->symbol.size;
		if (!function->symbol.sized && next < count && map->items[next].start < range.end)
			range.end = map->items[next].start;
		if (function->symbol.sized && range.end > covered_to)
			covered_to = range.end;
		function->symbol.size = range.end - range.start;
		map->items[map->count++] = range;
	}
	range_map_seal(map);
}

static struct function_symbol *function_at(const struct symbol_table *table, uint64_t address)
{
	const struct range *range = range_map_find(&table->addresses, address);

	return range ? &table->functions.items[range->value] : NULL;
}

/* A PLT that cannot be read costs only its own names. */
static void add_stubs(struct symbol_table *table, struct elf_file *elf)
{
	struct plt_stubs stubs = { 0 };

	error_destroy(plt_find_stubs(elf, &stubs));
	for (size_t i = 0; i < stubs.count; i++) {
		struct plt_stub *stub = &stubs.items[i];
		const struct function_symbol *resolver = function_at(table, stub->resolver);

		if (!stub->target && resolver && resolver->alias.type == STT_GNU_IFUNC)
			stub->target = resolver->alias.name;
	}
	for (size_t i = 0; i < stubs.count; i++) {
		const struct plt_stub *stub = &stubs.items[i];
		struct function_symbol function = {
			.symbol = { .start = stub->address, .size = stub->size, .sized = true },
			.alias.name = stub->target,
			.is_stub = true,
		};

		if (stub->target)
			add_function(table, &function);
	}
	free(stubs.items);
	range_map_seal(&table->addresses);
}

/* What a binary has left after it has lost .symtab. */
static struct error *add_stripped_symbols(struct symbol_table *table, struct elf_file *elf)
{
	TRY(go_table_open(elf, &table->go_table));
	TRY(mini_debug_info_open(elf, &table->mini_debug_info));
	return table->mini_debug_info ? add_symbols(table, table->mini_debug_info, false) : NULL;
}

/* Returns whether `elf`, which may be NULL, has a sound .symtab. */
static bool add_symtab(struct symbol_table *table, struct elf_file *elf, struct error **problem)
{
	if (!elf || !elf_find_section(elf, ".symtab"))
		return false;
	struct error *damage = add_symbols(table, elf, false);
	bool is_sound = !damage;

	*problem = error_first(*problem, damage);
	return is_sound;
}

struct symbol_table *symbol_table_create(struct elf_file *elf, struct elf_file *debug_file,
					 struct error **problem)
{
	struct symbol_table *table = memory_allocate(1, sizeof(*table));

	if (!add_symtab(table, debug_file, problem) && !add_symtab(table, elf, problem) && elf)
		*problem = error_first(*problem, add_stripped_symbols(table, elf));
	if (elf)
		*problem = error_first(*problem, add_symbols(table, elf, true));
	resolve_overlaps(table);
	table->is_go = elf_is_go(elf) || elf_is_go(debug_file);
	table->unread_plt = elf;
	return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
	if (!table)
		return;
	range_map_deinit(&table->addresses);
	arena_deinit(&table->names);
	go_table_destroy(table->go_table);
	elf_file_destroy(table->mini_debug_info);
	free(table->functions.items);
	free(table);
}

static const char *plain_name(struct symbol_table *table, const struct function_symbol *function)
{
	const char *name = function->alias.name;
	size_t length = table->is_go ? go_symbol_name_stem(name) : symbol_name_stem(name);
	const char *suffix = function->is_stub ? PLT_SUFFIX : "";

	if (!name[length] && !*suffix)
		return name;
	return arena_format(&table->names, "%.*s%s", (int)length, name, suffix);
}

bool symbol_table_find(struct symbol_table *table, uint64_t address, struct elf_symbol *symbol)
{
	struct function_symbol *function = function_at(table, address);
	struct go_function go;

	if (table->go_table && go_table_find(table->go_table, address, &go)) {
		*symbol = (struct elf_symbol){ go.name, go.start, go.size, .sized = true };
		return true;
	}
	if (!function && table->unread_plt) {
		add_stubs(table, TAKE(table->unread_plt));
		function = function_at(table, address);
	}
	if (!function)
		return false;
	if (!function->symbol.name)
		function->symbol.name = plain_name(table, function);
	*symbol = function->symbol;
	return true;
}
