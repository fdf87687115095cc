/* The ELF loader, with compressed sections, symbol tables, the PLT, Go's tables and names. */
#include <stdlib.h>

#include "elf/demangle.h"
#include "elf/file_search.h"
#include "elf/go_table.h"
#include "elf/symbol_table.h"

enum { MAX_SECTIONS = 48, LOOKUPS = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void look_up_in(struct symbol_table *table, const struct elf_section *section)
{
	struct elf_symbol symbol;

	for (uint64_t i = 0; i < LOOKUPS; i++) {
		uint64_t address = section->address + section->size / LOOKUPS * i;

		if (!symbol_table_find(table, address, &symbol))
			continue;
		if (address - symbol.start >= symbol.size)
			abort();
		free(demangle(symbol.name));
	}
}

static void look_up_go(struct elf_file *elf)
{
	AUTO(go_table) table = NULL;

	error_destroy(go_table_open(elf, &table));
	for (uint64_t i = 0; table && i < LOOKUPS; i++) {
		uint64_t address = elf->entry + i * i;
		struct go_function function;
		struct go_inlined_call call;
		const char *file;

		if (!go_table_find(table, address, &function))
			continue;
		go_function_sp_delta(table, &function, address, &(int32_t){ 0 });
		go_function_line(table, &function, address, &file, &(uint32_t){ 0 });
		error_destroy(go_function_inlined_call(table, &function, address, &call));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO(elf_file) elf = NULL;
	AUTO(symbol_table) table = NULL;
	AUTO(error) problem = NULL;
	struct cursor content;
	uint32_t checksum;

	error_destroy(elf_file_from_memory(bytes, size, "input", &elf));
	if (!elf)
		return 0;
	elf_debuglink(elf, &checksum);
	look_up_go(elf);
	table = symbol_table_create(elf, NULL, &problem);
	for (size_t i = 0; i < elf->section_count && i < MAX_SECTIONS; i++) {
		error_destroy(elf_section_load(elf, &elf->sections[i], &content));
		look_up_in(table, &elf->sections[i]);
	}
	return 0;
}
