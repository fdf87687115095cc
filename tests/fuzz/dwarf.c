/* DWARF: units, entries, the names made from them, line tables, range lists and package indexes. */
#include "symbols/code_ranges.h"
#include "symbols/debug_info.h"
#include "symbols/dwp_index.h"
#include "symbols/split.h"

enum { LOOKUPS = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* This is linked instead of the real one, which would open whatever path an input names. */
struct error *split_files_find(UNUSED struct split_files *files, struct dwarf_unit *unit,
			       struct dwarf_unit **full)
{
	*full = unit;
	return NULL;
}

static void try_lookups(struct elf_file *elf)
{
	AUTO(debug_info) info = debug_info_create(elf, elf, "", NULL, NAMES_DISTINCT);
	struct code_bounds bounds = code_bounds_of(elf);
	struct place_list places = { 0 };

	for (uint64_t i = 0; i < LOOKUPS; i++) {
		uint64_t address = bounds.start + (bounds.end - bounds.start) / LOOKUPS * i;

		error_destroy(debug_info_find(info, address, &places));
		for (size_t j = 0; j < places.count; j++)
			free(text_format("%s %s", places.items[j].function ?: "",
					 places.items[j].file ?: ""));
	}
	free(places.items);
}

static void try_dwp_index(struct elf_file *elf)
{
	struct contributions parts;
	struct cursor index;

	error_destroy(elf_section_load(elf, elf_find_section(elf, ".debug_cu_index"), &index));
	for (struct cursor ids = index; cursor_left(&ids) && cursor_offset(&ids) < 2 * LOOKUPS;)
		dwp_index_find(index, cursor_u64(&ids), &parts);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(elf_file) elf = NULL;

	error_destroy(elf_file_from_memory(bytes, size, "input", &elf));
	if (elf) {
		try_lookups(elf);
		try_dwp_index(elf);
	}
	return 0;
}
