#include "runtimes/image.h"

void runtime_image_deinit(struct runtime_image *image)
{
	dictionary_deinit(&image->by_name);
}

/* A file whose symbols are damaged holds no runtime that could be read, so it counts as empty. */
static struct symbol_entries load_symbols(const struct runtime_image *image, const char *preferred)
{
	struct elf_section *section =
		elf_find_section(image->elf, preferred) ?: elf_find_section(image->elf, ".symtab");
	struct symbol_entries symbols = { 0 };

	error_destroy(symbol_entries_load(image->elf, section, &symbols));
	return symbols;
}

static struct address_range range_of(const struct runtime_image *image, uint64_t address,
				     uint64_t size)
{
	return (struct address_range){ image->bias + address, image->bias + address + size };
}

struct address_range runtime_image_search(const struct runtime_image *image, const char *section,
					  const char *name)
{
	struct symbol_entries symbols = load_symbols(image, section);

	for (size_t i = 0; i < symbols.count; i++) {
		struct symbol_entry entry = symbol_entries_get(&symbols, i);

		if (entry.section != SHN_UNDEF && strcmp(entry.name, name) == 0)
			return range_of(image, entry.value, entry.size);
	}
	return (struct address_range){ 0 };
}

static void index_symbols(struct runtime_image *image)
{
	image->symbols = load_symbols(image, ".dynsym");
	for (size_t i = 0; i < image->symbols.count; i++) {
		struct symbol_entry entry = symbol_entries_get(&image->symbols, i);

		if (entry.section != SHN_UNDEF)
			dictionary_at_text(&image->by_name, entry.name)->number = i;
	}
}

struct address_range runtime_image_symbol(struct runtime_image *image, const char *name)
{
	if (!image->symbols.count)
		index_symbols(image);
	const union dictionary_value *index = dictionary_find(&image->by_name, name, strlen(name));

	if (!index)
		return (struct address_range){ 0 };
	struct symbol_entry entry = symbol_entries_get(&image->symbols, index->number);

	return range_of(image, entry.value, entry.size);
}

/* elf_find_section() would miss .bss, which has no bytes in the file. */
struct address_range runtime_image_section(const struct runtime_image *image, const char *name)
{
	for (size_t i = 0; i < image->elf->section_count; i++) {
		const struct elf_section *section = &image->elf->sections[i];

		if (strcmp(section->name, name) == 0)
			return range_of(image, section->address, section->size);
	}
	return (struct address_range){ 0 };
}

bool runtime_image_read(const struct runtime_image *image, uint64_t address, void *bytes,
			size_t size)
{
	uint64_t offset;

	if (!address || !elf_address_to_offset(image->elf, address - image->bias, &offset))
		return false;
	AUTO(error) error = elf_read(image->elf, offset, size, bytes);

	return !error;
}

struct address_range runtime_image_extent(const struct runtime_image *image)
{
	struct address_range extent = { UINT64_MAX, 0 };

	for (size_t i = 0; i < image->elf->segment_count; i++) {
		const struct elf_segment *segment = &image->elf->segments[i];
		struct address_range range =
			range_of(image, segment->address, segment->memory_size);

		if (segment->type != PT_LOAD)
			continue;
		extent.start = MIN(extent.start, range.start);
		extent.end = MAX(extent.end, range.end);
	}
	return extent;
}
