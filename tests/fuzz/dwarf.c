/*
 * Our own parsers of DWARF: units, abbreviations, line tables, range lists and package indexes.
 * libdwarf is asked for no entry. It can crash, which prof-symbolize survives and a fuzzer cannot.
 */
#include <stdlib.h>

#include "symbols/dwp_index.h"
#include "symbols/line_table.h"

enum { LOOKUPS = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void try_lines(struct dwarf_unit *unit, struct code_bounds bounds)
{
	const struct form_value first = { .kind = VALUE_NUMBER };
	AUTO(line_table) table = NULL;
	struct source_place place;

	error_destroy(line_table_create(unit, first, "/source", bounds, &table));
	for (uint64_t i = 0; table && i < LOOKUPS; i++) {
		uint64_t address = bounds.start + (bounds.end - bounds.start) / LOOKUPS * i;

		error_destroy(line_table_find(table, address, &place));
		error_destroy(line_table_path(table, i, &place.file));
	}
}

static void try_ranges(struct dwarf_unit *unit, struct code_bounds bounds)
{
	SCOPED(range_map) map = { 0 };
	SCOPED(table) listed_units = { 0 };
	struct range_collector collector = { .map = &map, .bounds = bounds };

	unit->ranges_base = unit->encoding.version >= 5 ? 12 : 0; /* just past the header */
	error_destroy(collect_listed_ranges(&collector, unit->file, &listed_units));
	for (uint64_t i = 0; i < LOOKUPS; i++) {
		const struct form_value offset = { .kind = VALUE_NUMBER, .number = 4 * i };
		const struct form_value index = { .kind = VALUE_RANGES_INDEX, .number = i };

		error_destroy(collect_range_list(&collector, unit, offset, i));
		error_destroy(collect_range_list(&collector, unit, index, i));
	}
	range_map_seal(&map);
	for (size_t i = 1; i < map.count; i++)
		if (map.items[i - 1].end > map.items[i].start)
			abort();
}

/* Lists the unit's functions, and then whatever is in the first few things found. */
static void try_scanning(struct dwarf_unit *unit)
{
	struct offset_list offsets = { 0 };

	*PUSH(&offsets) = 0;
	for (size_t i = 0; i < offsets.count && i < LOOKUPS; i++)
		error_destroy(unit_list_relatives(unit, offsets.items[i],
						  i % 2 ? CHILDREN : INNER_CODE, &offsets));
	free(offsets.items);
}

static void try_dwp_index(struct elf_file *elf)
{
	struct contributions parts;
	struct cursor index;

	error_destroy(elf_section_load(elf, elf_find_section(elf, ".debug_cu_index"), &index));
	for (struct cursor ids = index; cursor_left(&ids) && cursor_offset(&ids) < 8 * LOOKUPS;)
		dwp_index_find(index, cursor_u64(&ids), &parts);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(elf_file) elf = NULL;

	error_destroy(elf_file_from_memory(bytes, size, "input", &elf));
	if (!elf)
		return 0;
	SCOPED(dwarf_file) file = { 0 };
	SCOPED(unit_pool) pool = { 0 };

	dwarf_file_init(&file, elf, "", &pool);
	error_destroy(dwarf_file_list_units(&file, UINT64_MAX));
	try_dwp_index(elf);
	struct dwarf_unit *unit = unit_at(&file, 0);
	AUTO(error) unreadable = unit_open(unit);

	if (!unreadable) {
		try_lines(unit, code_bounds_of(elf));
		try_ranges(unit, code_bounds_of(elf));
		try_scanning(unit);
	}
	return 0;
}
