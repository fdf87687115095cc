#include "elf/headers.h"

enum { MAX_NOTES_SIZE = 64 << 10, MAX_NOTE_AREAS = 32 };

struct header_table {
	uint64_t offset;
	uint64_t entry_size;
	uint64_t count;
};

struct header_tables {
	struct header_table segments;
	struct header_table sections;
	uint32_t names_index;
};

static struct error *read_file_header(struct elf_file *elf, struct header_tables *tables)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)] = { 0 };
	size_t size = MIN(elf->size, sizeof(bytes));

	TRY(elf_read(elf, 0, size, bytes));
	if (memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return error_create("%s: not an ELF file", elf->name);
	struct cursor header = cursor_over(bytes, size);

	cursor_seek(&header, EI_NIDENT);
	elf->word_size = bytes[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	elf->type = cursor_u16(&header);
	elf->machine = cursor_u16(&header);
	cursor_u32(&header); /* version */
	elf->entry = cursor_fixed(&header, elf->word_size);
	tables->segments.offset = cursor_fixed(&header, elf->word_size);
	tables->sections.offset = cursor_fixed(&header, elf->word_size);
	cursor_bytes(&header, 6); /* flags and the header's size */
	tables->segments.entry_size = cursor_u16(&header);
	tables->segments.count = cursor_u16(&header);
	tables->sections.entry_size = cursor_u16(&header);
	tables->sections.count = cursor_u16(&header);
	tables->names_index = cursor_u16(&header);
	if (header.failed || (bytes[EI_CLASS] != ELFCLASS32 && bytes[EI_CLASS] != ELFCLASS64))
		return error_create("%s: the ELF header is cut short or damaged", elf->name);
	if (bytes[EI_DATA] != ELFDATA2LSB)
		return error_create("%s: only little-endian ELF files are supported", elf->name);
	return NULL;
}

static struct elf_segment parse_segment(struct cursor *entry, size_t word_size)
{
	struct elf_segment segment = { .type = cursor_u32(entry) };

	if (word_size == 8)
		segment.flags = cursor_u32(entry);
	segment.offset = cursor_fixed(entry, word_size);
	segment.address = cursor_fixed(entry, word_size);
	cursor_fixed(entry, word_size); /* physical address */
	segment.file_size = cursor_fixed(entry, word_size);
	segment.memory_size = cursor_fixed(entry, word_size);
	if (word_size == 4)
		segment.flags = cursor_u32(entry);
	segment.alignment = cursor_fixed(entry, word_size);
	return segment;
}

/* A core file may have more segments than its header can count. The first section header tells. */
static struct error *count_many_segments(const struct elf_file *elf, struct header_tables *tables)
{
	uint32_t count = 0;

	if (tables->segments.count != PN_XNUM || elf->type != ET_CORE || elf->word_size != 8)
		return NULL;
	TRY(elf_read(elf, tables->sections.offset + offsetof(Elf64_Shdr, sh_info), sizeof(count),
		     &count));
	tables->segments.count = count;
	return NULL;
}

static struct error *read_segments(struct elf_file *elf, const struct header_table *table)
{
	AUTO_FREE uint8_t *bytes = NULL;

	if (!table->count)
		return NULL;
	if (table->entry_size != (elf->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return error_create("%s: the program headers are damaged", elf->name);
	TRY(elf_read_block(elf, table->offset, table->count * table->entry_size, &bytes));
	struct cursor entries = cursor_over(bytes, table->count * table->entry_size);

	elf->segments = memory_allocate(table->count, sizeof(*elf->segments));
	while (elf->segment_count < table->count)
		elf->segments[elf->segment_count++] = parse_segment(&entries, elf->word_size);
	return NULL;
}

static struct elf_section parse_section(struct cursor *entry, size_t word_size)
{
	struct elf_section section = { .name = "" };

	cursor_u32(entry); /* name */
	section.type = cursor_u32(entry);
	section.flags = cursor_fixed(entry, word_size);
	section.address = cursor_fixed(entry, word_size);
	section.offset = cursor_fixed(entry, word_size);
	section.size = cursor_fixed(entry, word_size);
	section.link = cursor_u32(entry);
	cursor_bytes(entry, 4 + 2 * word_size); /* info, alignment and the size of an entry */
	return section;
}

/* Numbers too large for the file header are kept in the first section header. */
static struct error *read_large_numbers(const struct elf_file *elf, struct header_tables *tables)
{
	uint8_t bytes[sizeof(Elf64_Shdr)];

	if (tables->sections.count && tables->names_index != SHN_XINDEX)
		return NULL;
	TRY(elf_read(elf, tables->sections.offset, tables->sections.entry_size, bytes));
	struct cursor entry = cursor_over(bytes, tables->sections.entry_size);
	struct elf_section first = parse_section(&entry, elf->word_size);

	if (!tables->sections.count)
		tables->sections.count = first.size;
	if (tables->names_index == SHN_XINDEX)
		tables->names_index = first.link;
	return NULL;
}

static struct error *name_sections(struct elf_file *elf, const struct header_tables *tables,
				   struct cursor entries)
{
	struct cursor names;

	TRY(elf_section_load(elf, &elf->sections[tables->names_index], &names));
	for (size_t i = 0; i < elf->section_count; i++) {
		cursor_seek(&entries, i * tables->sections.entry_size);
		uint32_t offset = cursor_u32(&entries);

		if (offset >= cursor_left(&names))
			return error_create("%s: the section names are damaged", elf->name);
		elf->sections[i].name = (const char *)names.start + offset;
	}
	return NULL;
}

static struct error *read_sections(struct elf_file *elf, struct header_tables *tables)
{
	const struct header_table *table = &tables->sections;
	AUTO_FREE uint8_t *bytes = NULL;

	if (!table->offset)
		return NULL;
	if (table->entry_size != (elf->word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)))
		return error_create("%s: the section headers are damaged", elf->name);
	TRY(read_large_numbers(elf, tables));
	if (table->count > ELF_MAX_SECTIONS || tables->names_index >= table->count)
		return error_create("%s: the section headers are damaged", elf->name);
	TRY(elf_read_block(elf, table->offset, table->count * table->entry_size, &bytes));
	struct cursor entries = cursor_over(bytes, table->count * table->entry_size);

	elf->sections = memory_allocate(table->count, sizeof(*elf->sections));
	while (elf->section_count < table->count)
		elf->sections[elf->section_count++] = parse_section(&entries, elf->word_size);
	return name_sections(elf, tables, entries);
}

static void skip_padding(struct cursor *notes, size_t alignment)
{
	cursor_bytes(notes, -cursor_offset(notes) & (alignment - 1));
}

static void find_build_id_in(struct elf_file *elf, uint64_t offset, uint64_t size, size_t alignment)
{
	AUTO_FREE uint8_t *bytes = NULL;

	size = MIN(size, MAX_NOTES_SIZE);
	AUTO(error) unreadable = elf_read_block(elf, offset, size, &bytes);
	struct cursor notes = cursor_over(bytes, size);

	while (cursor_left(&notes) && !elf->build_id_size) {
		uint32_t owner_size = cursor_u32(&notes);
		uint32_t id_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		struct cursor owner = cursor_slice(&notes, owner_size);

		skip_padding(&notes, alignment);
		struct cursor id = cursor_slice(&notes, id_size);

		if (!id.failed && type == NT_GNU_BUILD_ID && id_size <= ELF_MAX_BUILD_ID_SIZE &&
		    strcmp(cursor_string(&owner), ELF_NOTE_GNU) == 0) {
			cursor_copy(&id, id_size, elf->build_id);
			elf->build_id_size = id_size;
		}
		skip_padding(&notes, alignment);
	}
}

/* The section comes first: in a debug file, the program headers describe another file. */
static void find_build_id(struct elf_file *elf)
{
	const struct elf_section *section = elf_find_section(elf, ".note.gnu.build-id");
	size_t areas = 0;

	if (section)
		find_build_id_in(elf, section->offset, section->size, 4);
	for (size_t i = 0; i < elf->segment_count && !elf->build_id_size; i++) {
		const struct elf_segment *segment = &elf->segments[i];

		if (segment->type == PT_NOTE && areas++ < MAX_NOTE_AREAS)
			find_build_id_in(elf, segment->offset, segment->file_size,
					 segment->alignment == 8 ? 8 : 4);
	}
}

struct error *elf_read_headers(struct elf_file *elf)
{
	struct header_tables tables = { 0 };

	TRY(read_file_header(elf, &tables));
	TRY(count_many_segments(elf, &tables));
	TRY(read_segments(elf, &tables.segments));
	elf->section_damage = read_sections(elf, &tables);
	while (elf->section_damage && elf->section_count)
		free(elf->sections[--elf->section_count].content);
	find_build_id(elf);
	return NULL;
}
