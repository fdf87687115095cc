#include "elf/symbol_entries.h"

static size_t entry_size(const struct symbol_entries *symbols)
{
	return symbols->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

struct error *symbol_entries_load(struct elf_file *elf, struct elf_section *section,
				  struct symbol_entries *symbols)
{
	*symbols = (struct symbol_entries){ .word_size = elf->word_size };
	if (section && section->link >= elf->section_count)
		return error_create("%s: section %s is damaged", elf->name, section->name);
	TRY(elf_section_load(elf, section, &symbols->entries));
	TRY(elf_section_load(elf, section ? &elf->sections[section->link] : NULL, &symbols->names));
	symbols->count = cursor_left(&symbols->entries) / entry_size(symbols);
	return NULL;
}

struct symbol_entry symbol_entries_get(const struct symbol_entries *symbols, size_t index)
{
	struct cursor fields = symbols->entries;
	struct symbol_entry entry = { .name = "" };

	cursor_seek(&fields, index * entry_size(symbols));
	uint32_t name = cursor_u32(&fields);

	if (symbols->word_size == 4) {
		entry.value = cursor_u32(&fields);
		entry.size = cursor_u32(&fields);
	}
	uint8_t info = cursor_u8(&fields);

	cursor_u8(&fields); /* visibility */
	entry.section = cursor_u16(&fields);
	if (symbols->word_size == 8) {
		entry.value = cursor_u64(&fields);
		entry.size = cursor_u64(&fields);
	}
	entry.type = ELF64_ST_TYPE(info);
	entry.binding = ELF64_ST_BIND(info);
	/* A loaded section ends in NUL, so the name needs no scan. */
	if (!fields.failed && name < cursor_left(&symbols->names))
		entry.name = (const char *)symbols->names.start + name;
	return entry;
}
