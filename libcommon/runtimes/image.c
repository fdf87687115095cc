#include "runtimes/image.h"

void runtime_image_deinit(struct runtime_image *image)
{
	dictionary_deinit(&image->by_name);
}

/* A file whose symbols are damaged holds no runtime that could be read, so it counts as empty. */
static void load_symbols(struct runtime_image *image)
{
	struct elf_section *section = elf_find_section(image->elf, ".dynsym");

	if (!section)
		section = elf_find_section(image->elf, ".symtab");
	error_destroy(symbol_entries_load(image->elf, section, &image->symbols));
}

bool runtime_image_defines(struct runtime_image *image, const char *name)
{
	load_symbols(image);
	for (size_t i = 0; i < image->symbols.count; i++) {
		struct symbol_entry entry = symbol_entries_get(&image->symbols, i);

		if (entry.section != SHN_UNDEF && strcmp(entry.name, name) == 0)
			return true;
	}
	return false;
}

static void index_symbols(struct runtime_image *image)
{
	load_symbols(image);
	for (size_t i = 0; i < image->symbols.count; i++) {
		struct symbol_entry entry = symbol_entries_get(&image->symbols, i);

		if (entry.section != SHN_UNDEF)
			dictionary_at_text(&image->by_name, entry.name)->number = i;
	}
	image->is_indexed = true;
}

struct address_range runtime_image_symbol(struct runtime_image *image, const char *name)
{
	if (!image->is_indexed)
		index_symbols(image);
	const union dictionary_value *index = dictionary_find(&image->by_name, name, strlen(name));

	if (!index)
		return (struct address_range){ 0 };
	struct symbol_entry entry = symbol_entries_get(&image->symbols, index->number);
	uint64_t start = image->bias + entry.value;

	return (struct address_range){ start, start + entry.size };
}

struct address_range runtime_image_any_symbol(struct runtime_image *image, const char *name)
{
	struct address_range range = runtime_image_symbol(image, name);
	struct symbol_entries symbols = { 0 };

	if (!range.start)
		error_destroy(symbol_entries_load(
			image->elf, elf_find_section(image->elf, ".symtab"), &symbols));
	for (size_t i = 0; i < symbols.count && !range.start; i++) {
		struct symbol_entry entry = symbol_entries_get(&symbols, i);
		uint64_t start = image->bias + entry.value;

		if (entry.section != SHN_UNDEF && strcmp(entry.name, name) == 0)
			range = (struct address_range){ start, start + entry.size };
	}
	return range;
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
		uint64_t start = image->bias + segment->address;

		if (segment->type != PT_LOAD)
			continue;
		if (start < extent.start)
			extent.start = start;
		if (start + segment->memory_size > extent.end)
			extent.end = start + segment->memory_size;
	}
	return extent;
}
