#include "elf/go_module.h"

/* Where the fields of the runtime's moduledata are, in words. */
enum {
	MODULEDATA_TEXT = 22,
	MODULEDATA_GOFUNC_1_18 = 38,
	MODULEDATA_GOFUNC_1_20 = 40,
	MODULEDATA_GOFUNC_1_27 = 43,
	MODULEDATA_TYPES_1_20 = 37,
};

bool elf_is_go(const struct elf_file *elf)
{
	return elf &&
	       (elf_find_section(elf, ".go.buildinfo") || elf_find_section(elf, ".gopclntab") ||
		elf_find_section(elf, ".note.go.buildid"));
}

/* The first of the sections that the file has. `names` ends with NULL. */
static struct elf_section *find_any_section(const struct elf_file *elf, const char *const *names)
{
	struct elf_section *section = NULL;

	while (*names && !section)
		section = elf_find_section(elf, *names++);
	return section;
}

/* Reads the offset of a part of the pclntab from `header`, which starts where the pclntab does. */
static struct cursor read_part(struct cursor *header, size_t word_size)
{
	struct cursor whole = *header;

	cursor_seek(&whole, cursor_fixed(header, word_size));
	header->failed |= whole.failed;
	return cursor_slice(&whole, cursor_left(&whole));
}

static bool read_header(struct cursor header, size_t word_size, struct go_module *module)
{
	module->magic = cursor_u32(&header);
	if ((module->magic != GO_MAGIC_1_18 && module->magic != GO_MAGIC_1_20) ||
	    cursor_u16(&header) != 0)
		return false;
	module->instruction_size = cursor_u8(&header);
	if (cursor_u8(&header) != word_size)
		return false;
	module->function_count = cursor_fixed(&header, word_size);
	cursor_bytes(&header, 2 * word_size); /* the count of files, and an unused word */
	module->function_names = read_part(&header, word_size);
	module->unit_files = read_part(&header, word_size);
	module->file_names = read_part(&header, word_size);
	module->values = read_part(&header, word_size);
	module->functions = read_part(&header, word_size);
	return !header.failed && module->function_count < cursor_left(&module->functions) / 8;
}

/* Some linkers leave the pointers of position-independent code as 0, for the loader to fill in. */
struct error *go_section_read(struct elf_file *elf, const struct elf_section *section,
			      uint8_t **bytes)
{
	uint64_t size = section->size;
	struct cursor entries;

	TRY(elf_read_block(elf, section->offset, size, bytes));
	TRY(elf_section_load(elf, elf_find_section(elf, ".rela.dyn"), &entries));
	while (elf->word_size == 8 && cursor_left(&entries)) {
		uint64_t offset = cursor_u64(&entries) - section->address;
		uint64_t type = cursor_u64(&entries);
		uint64_t addend = cursor_u64(&entries);

		if ((type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) && offset < size &&
		    size - offset >= sizeof(addend))
			memcpy(*bytes + offset, &addend, sizeof(addend));
	}
	return NULL;
}

static uint64_t word_at(struct cursor words, size_t index, size_t word_size)
{
	cursor_bytes(&words, index * word_size);
	return cursor_fixed(&words, word_size);
}

/*
 * Go 1.27 has kept the magic number. But where the address of the types was followed by their end
 * and a lower address, it now is by the size of a part of them, and then their end.
 */
static size_t locate_gofunc(struct cursor moduledata, uint32_t magic, size_t word_size)
{
	uint64_t types = word_at(moduledata, MODULEDATA_TYPES_1_20, word_size);
	uint64_t second = word_at(moduledata, MODULEDATA_TYPES_1_20 + 1, word_size);
	uint64_t third = word_at(moduledata, MODULEDATA_TYPES_1_20 + 2, word_size);

	if (magic == GO_MAGIC_1_18)
		return MODULEDATA_GOFUNC_1_18;
	return third >= types + second ? MODULEDATA_GOFUNC_1_27 : MODULEDATA_GOFUNC_1_20;
}

/* The moduledata begins with the addresses of the pclntab's header and of its function names. */
static struct error *read_moduledata(struct elf_file *elf, uint64_t header, uint64_t names,
				     struct go_module *module)
{
	static const char *const places[] = { ".go.module", ".noptrdata", NULL };
	const struct elf_section *section = find_any_section(elf, places);
	size_t word_size = elf->word_size;
	AUTO_FREE uint8_t *bytes = NULL;

	if (section)
		TRY(go_section_read(elf, section, &bytes));
	for (struct cursor rest = cursor_over(bytes, section ? section->size : 0);
	     cursor_left(&rest); cursor_bytes(&rest, word_size)) {
		if (word_at(rest, 0, word_size) != header || word_at(rest, 1, word_size) != names)
			continue;
		module->text = word_at(rest, MODULEDATA_TEXT, word_size);
		module->funcdata =
			word_at(rest, locate_gofunc(rest, module->magic, word_size), word_size);
		return NULL;
	}
	return error_create("%s: Go's module data is missing or damaged", elf->name);
}

/* An external linker merges the pclntab of position-independent code into .data.rel.ro. */
struct error *go_module_find(struct elf_file *elf, struct go_module *module)
{
	static const char *const places[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					      ".data.rel.ro", NULL };
	struct elf_section *section = find_any_section(elf, places);
	struct cursor rest;

	TRY(elf_section_load(elf, section, &rest));
	for (; cursor_left(&rest); cursor_bytes(&rest, elf->word_size)) {
		if (!read_header(cursor_over(rest.next, cursor_left(&rest)), elf->word_size,
				 module))
			continue;
		uint64_t header = section->address + cursor_offset(&rest);
		uint64_t names = header + (uint64_t)(module->function_names.start - rest.next);

		return read_moduledata(elf, header, names, module);
	}
	return error_create("%s: Go's function table is damaged, or older than Go 1.18", elf->name);
}
