#include "symbols/line_header.h"

#include <stdlib.h>

static void add_entry(struct path_entries *entries, struct path_entry entry, struct cursor *fields)
{
	if (entries->count < MAX_LINE_TABLE_FILES)
		*PUSH(entries) = entry;
	else
		cursor_fail(fields);
}

/* Before DWARF 5, a list ends with an empty name. */
static void read_plain_entries(struct cursor *fields, bool are_files, struct path_entries *entries)
{
	*PUSH(entries) = (struct path_entry){ 0 };
	for (const char *name; *(name = cursor_string(fields));) {
		struct path_entry entry = { .name = { .kind = VALUE_TEXT, .text = name } };

		if (are_files) {
			entry.directory = cursor_uleb(fields);
			cursor_uleb(fields); /* time */
			cursor_uleb(fields); /* size */
		}
		add_entry(entries, entry, fields);
	}
}

/* From DWARF 5, a list begins with the contents and forms of its columns. */
static void read_described_entries(struct cursor *fields, const struct dwarf_encoding *encoding,
				   struct path_entries *entries)
{
	unsigned column_count = cursor_u8(fields);
	struct cursor first_column = *fields;

	for (unsigned i = 0; i < 2 * column_count; i++)
		cursor_uleb(fields);
	for (uint64_t left = cursor_uleb(fields); left && !fields->failed; left--) {
		struct cursor columns = first_column;
		struct path_entry entry = { 0 };

		for (unsigned i = 0; i < column_count; i++) {
			uint64_t content = cursor_uleb(&columns);
			struct form_value value =
				form_read(fields, cursor_uleb(&columns), encoding);

			if (content == DW_LNCT_path)
				entry.name = value;
			else if (content == DW_LNCT_directory_index)
				entry.directory = value.number;
		}
		if (entry.name.kind == VALUE_ABSENT)
			cursor_fail(fields);
		add_entry(entries, entry, fields);
	}
}

bool line_header_init(struct line_header *header, struct cursor table)
{
	struct dwarf_encoding *encoding = &header->encoding;

	*header = (struct line_header){ 0 };
	form_read_length(&table, encoding);
	encoding->version = cursor_u16(&table);
	if (encoding->version >= 5) {
		encoding->address_size = cursor_u8(&table);
		cursor_u8(&table); /* the size of a segment selector */
	}
	struct cursor fields = cursor_slice(&table, cursor_fixed(&table, encoding->offset_size));

	header->program = cursor_slice(&table, cursor_left(&table));
	header->instruction_size = cursor_u8(&fields);
	if (encoding->version >= 4)
		cursor_u8(&fields); /* operations an instruction, for VLIW machines */
	cursor_u8(&fields);	    /* whether rows begin as statements */
	header->line_base = (int8_t)cursor_u8(&fields);
	header->line_range = cursor_u8(&fields);
	header->opcode_base = cursor_u8(&fields);
	header->operand_counts = cursor_slice(&fields, header->opcode_base - 1U);
	if (encoding->version >= 5) {
		read_described_entries(&fields, encoding, &header->directories);
		read_described_entries(&fields, encoding, &header->files);
	} else {
		read_plain_entries(&fields, false, &header->directories);
		read_plain_entries(&fields, true, &header->files);
	}
	return !fields.failed && header->line_range && encoding->version >= 2 &&
	       encoding->version <= 5;
}

void line_header_deinit(struct line_header *header)
{
	free(header->directories.items);
	free(header->files.items);
}

/* An absolute component replaces the path so far. */
static struct error *descend(const struct dwarf_unit *unit, struct form_value component,
			     struct buffer *path)
{
	const char *text;

	TRY(unit_read_string(unit, component, &unit->file->pool->arena, &text));
	if (!*text)
		return NULL;
	if (text[0] == '/')
		path->size = 0;
	if (path->size && path->bytes[path->size - 1] != '/')
		buffer_add_byte(path, '/');
	buffer_add_text(path, text);
	return NULL;
}

struct error *line_header_read_path(const struct line_header *header, const struct dwarf_unit *unit,
				    const char *directory, uint64_t index, struct buffer *path)
{
	if (index >= header->files.count || header->files.items[index].name.kind == VALUE_ABSENT)
		return NULL;
	const struct path_entry *file = &header->files.items[index];

	/* From DWARF 5, directory 0 is that of the compilation, so it is not put under itself. */
	if (header->encoding.version < 5 || file->directory != 0)
		buffer_add_text(path, directory);
	if (file->directory < header->directories.count)
		TRY(descend(unit, header->directories.items[file->directory].name, path));
	return descend(unit, file->name, path);
}
