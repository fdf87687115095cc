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

struct dwarf_file *dwarf_file_create(struct dwarf_pool *pool, struct elf_file *elf, bool is_split)
{
	struct dwarf_file *file = arena_allocate(&pool->arena, 1, sizeof(*file));

	*file = (struct dwarf_file){ .pool = pool, .elf = elf, .is_split = is_split };
	for (size_t id = 0; id < SECTION_COUNT; id++) {
		AUTO_FREE char *name =
			text_format("%s%s", section_names[id], is_split ? ".dwo" : "");

		file->sections[id] = elf_find_section(elf, name);
	}
	return *PUSH(&pool->files) = file;
}

static void note_failure(const struct dwarf_file *file, struct error *error)
{
	file->pool->damage = error_first(file->pool->damage, error);
}

void dwarf_file_fail(const struct dwarf_file *file, enum section_id section)
{
	note_failure(file, error_create("%s: section %s is damaged", file->elf->name,
					section_names[section]));
}

struct cursor dwarf_file_seek(const struct dwarf_file *file, enum section_id section,
			      uint64_t offset)
{
	struct cursor content;

	note_failure(file, elf_section_load(file->elf, file->sections[section], &content));
	cursor_seek(&content, offset);
	return content;
}

static struct cursor read_piece(const struct dwarf_file *file, enum section_id section,
				uint64_t offset, uint64_t size, struct buffer *storage)
{
	struct cursor piece = cursor_over(NULL, 0);

	note_failure(file, elf_section_read(file->elf, file->sections[section], offset, size,
					    storage, &piece));
	return piece;
}

/* The size of the table at `offset` with its length field. It is 0 at the end of the section. */
static uint64_t measure_table(const struct dwarf_file *file, enum section_id section,
			      uint64_t offset)
{
	SCOPED(buffer) storage = { 0 };
	struct cursor head = read_piece(file, section, offset, LONGEST_LENGTH_FIELD, &storage);
	struct dwarf_encoding encoding;

	if (!cursor_left(&head))
		return 0;
	uint64_t length = form_read_length(&head, &encoding);

	if (length && length <= ELF_MAX_SECTION_SIZE)
		return cursor_offset(&head) + length;
	dwarf_file_fail(file, section);
	return 0;
}

struct cursor dwarf_file_read_table(const struct dwarf_file *file, enum section_id section,
				    uint64_t offset, struct buffer *storage)
{
	uint64_t size = measure_table(file, section, offset);
	struct cursor table = read_piece(file, section, offset, size, storage);

	if (!size || cursor_left(&table) != size)
		dwarf_file_fail(file, section);
	return table;
}

const char *dwarf_file_read_string(const struct dwarf_file *file, enum section_id section,
				   uint64_t offset, struct arena *arena)
{
	SCOPED(buffer) storage = { 0 };

	for (size_t size = USUAL_STRING_SIZE;; size *= 4) {
		struct cursor piece = read_piece(file, section, offset, size, &storage);
		const char *start = (const char *)piece.next;

		if (!cursor_left(&piece)) {
			dwarf_file_fail(file, section);
			return "";
		}
		if (!storage.size)
			return start;
		size_t length = strnlen(start, storage.size);

		if (length < size || size >= MAX_STRING_SIZE)
			return arena_copy_text(arena, start, length);
	}
}

void dwarf_file_list_units(struct dwarf_file *file, uint64_t offset)
{
	struct range_map *extents = &file->extents;
	uint64_t next = extents->count ? extents->items[extents->count - 1].end : 0;

	while (!file->all_listed && next <= offset) {
		uint64_t size = measure_table(file, SECTION_INFO, next);

		/* Nothing after a damaged length can be found. */
		file->all_listed = size == 0;
		range_map_add(extents, next, next + size, 0);
		next += size;
	}
}
