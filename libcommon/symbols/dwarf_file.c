#include "symbols/dwarf_file.h"

#include "symbols/form.h"

enum { LONGEST_LENGTH_FIELD = 12, USUAL_STRING_SIZE = 512, MAX_STRING_SIZE = 128 << 10 };

static const char *const section_names[SECTION_COUNT] = {
	[SECTION_ABBREV] = ".debug_abbrev",   [SECTION_ADDR] = ".debug_addr",
	[SECTION_ARANGES] = ".debug_aranges", [SECTION_INFO] = ".debug_info",
	[SECTION_LINE] = ".debug_line",	      [SECTION_LINE_STR] = ".debug_line_str",
	[SECTION_RANGES] = ".debug_ranges",   [SECTION_RNGLISTS] = ".debug_rnglists",
	[SECTION_STR] = ".debug_str",	      [SECTION_STR_OFFSETS] = ".debug_str_offsets",
};

void dwarf_file_init(struct dwarf_file *file, struct elf_file *elf, const char *suffix,
		     struct unit_pool *pool)
{
	*file = (struct dwarf_file){ .elf = elf, .pool = pool };
	for (size_t id = 0; id < SECTION_COUNT; id++) {
		AUTO_FREE char *name = text_format("%s%s", section_names[id], suffix);

		file->sections[id] = elf_find_section(elf, name);
	}
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	table_deinit(&file->units);
	range_map_deinit(&file->extents);
}

struct error *dwarf_file_damaged(const struct dwarf_file *file, enum section_id section)
{
	return error_create("%s: section %s is damaged", file->elf->name, section_names[section]);
}

struct error *dwarf_file_seek(struct dwarf_file *file, enum section_id section, uint64_t offset,
			      struct cursor *content)
{
	TRY(elf_section_load(file->elf, file->sections[section], content));
	cursor_seek(content, offset);
	return NULL;
}

/* The size of the table at `offset` with its length field, or 0 at the end of the section. */
static struct error *measure_table(struct dwarf_file *file, enum section_id section,
				   uint64_t offset, uint64_t *size)
{
	SCOPED(buffer) storage = { 0 };
	struct dwarf_encoding encoding;
	struct cursor head;

	*size = 0;
	TRY(elf_section_read(file->elf, file->sections[section], offset, LONGEST_LENGTH_FIELD,
			     &storage, &head));
	if (!cursor_left(&head))
		return NULL;
	uint64_t length = form_read_length(&head, &encoding);

	if (head.failed || !length || length > ELF_MAX_SECTION_SIZE)
		return dwarf_file_damaged(file, section);
	*size = cursor_offset(&head) + length;
	return NULL;
}

struct error *dwarf_file_read_table(struct dwarf_file *file, enum section_id section,
				    uint64_t offset, struct buffer *storage, struct cursor *table)
{
	uint64_t size;

	TRY(measure_table(file, section, offset, &size));
	TRY(elf_section_read(file->elf, file->sections[section], offset, size, storage, table));
	return size && cursor_left(table) == size ? NULL : dwarf_file_damaged(file, section);
}

struct error *dwarf_file_read_string(struct dwarf_file *file, enum section_id section,
				     uint64_t offset, struct arena *arena, const char **text)
{
	SCOPED(buffer) storage = { 0 };

	for (size_t size = USUAL_STRING_SIZE;; size *= 4) {
		struct cursor piece;

		TRY(elf_section_read(file->elf, file->sections[section], offset, size, &storage,
				     &piece));
		const char *start = (const char *)piece.next;

		if (!cursor_left(&piece))
			return dwarf_file_damaged(file, section);
		if (!storage.size) {
			*text = start;
			return NULL;
		}
		size_t length = strnlen(start, storage.size);

		if (length < size || size >= MAX_STRING_SIZE) {
			*text = arena_copy_text(arena, start, length);
			return NULL;
		}
	}
}

struct error *dwarf_file_list_units(struct dwarf_file *file, uint64_t offset)
{
	struct range_map *extents = &file->extents;
	uint64_t next = extents->count ? extents->items[extents->count - 1].end : 0;

	while (!file->all_listed && next <= offset) {
		uint64_t size;

		/* Nothing after a damaged length can be found. */
		file->all_listed = true;
		TRY(measure_table(file, SECTION_INFO, next, &size));
		file->all_listed = size == 0;
		range_map_add(extents, next, next + size, 0);
		next += size;
	}
	return NULL;
}
