/*
 * Rows are not stored. One pass over the program notes its state every few rows, and a lookup runs
 * it on from the nearest of those checkpoints.
 */
#include "symbols/line_table.h"

enum { ROWS_A_CHECKPOINT = 64, MAX_PATHS = 1 << 20 };

struct path_entry {
	struct form_value name;
	uint64_t directory;
	const char *path; /* once it has been asked for */
};

struct path_entries {
	struct path_entry *items;
	size_t count;
	size_t capacity;
};

/* How the program is encoded, and the files that it names. */
struct line_header {
	struct dwarf_encoding encoding;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	struct cursor operand_counts; /* of the standard opcodes, from 1 */
	struct cursor program;
	/* Both count from 0. Before DWARF 5 the table lacks that entry, and it is empty here. */
	struct path_entries directories;
	struct path_entries files;
};

struct line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line;
	uint32_t discriminator;
	bool ends_sequence;
};

struct line_checkpoint {
	struct line_row row;
	size_t resume_at; /* in the program, just after the row */
};

struct line_table {
	struct dwarf_unit *unit;
	const char *directory; /* of the compilation */
	struct buffer storage;
	struct line_header header;
	LIST_OF(struct line_checkpoint) checkpoints;
	struct range_map spans; /* to the checkpoint at which each begins */
};

static const struct line_row first_row = { .file = 1, .line = 1 };

static void add_entry(struct path_entries *entries, struct path_entry entry, struct cursor *fields)
{
	if (entries->count < MAX_PATHS)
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

/* Returns false if the header is damaged. It points into `table`. */
static bool read_header(struct line_header *header, struct cursor table)
{
	struct dwarf_encoding *encoding = &header->encoding;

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

/* These return whether the opcode makes a row. */
static bool run_extended_opcode(struct cursor *program, struct line_row *row)
{
	struct cursor operands = cursor_slice(program, cursor_uleb(program));

	switch (cursor_u8(&operands)) {
	case DW_LNE_end_sequence:
		row->ends_sequence = true;
		return true;
	case DW_LNE_set_address:
		row->address = cursor_fixed(&operands, cursor_left(&operands));
		return false;
	case DW_LNE_set_discriminator:
		row->discriminator = (uint32_t)cursor_uleb(&operands);
		return false;
	default:
		return false;
	}
}

static void skip_operands(const struct line_header *header, uint8_t opcode, struct cursor *program)
{
	struct cursor counts = header->operand_counts;

	cursor_seek(&counts, opcode - 1U);
	for (unsigned left = cursor_u8(&counts); left; left--)
		cursor_uleb(program);
}

static bool run_standard_opcode(const struct line_header *header, uint8_t opcode,
				struct cursor *program, struct line_row *row)
{
	switch (opcode) {
	case DW_LNS_copy:
		return true;
	case DW_LNS_advance_pc:
		row->address += cursor_uleb(program) * header->instruction_size;
		return false;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb(program);
		return false;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_uleb(program);
		return false;
	case DW_LNS_const_add_pc:
		row->address += (255U - header->opcode_base) / header->line_range *
				(uint64_t)header->instruction_size;
		return false;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(program);
		return false;
	default:
		skip_operands(header, opcode, program);
		return false;
	}
}

/* Turns `row` into the next one. Returns false at the end of the program. */
static bool next_row(const struct line_header *header, struct cursor *program, struct line_row *row)
{
	if (row->ends_sequence)
		*row = first_row;
	row->discriminator = 0;
	while (cursor_left(program)) {
		uint8_t opcode = cursor_u8(program);

		if (opcode >= header->opcode_base) {
			unsigned step = (unsigned)(opcode - header->opcode_base);

			row->address += step / header->line_range * header->instruction_size;
			row->line += (uint32_t)header->line_base + step % header->line_range;
			return true;
		}
		if (opcode ? run_standard_opcode(header, opcode, program, row) :
			     run_extended_opcode(program, row))
			return true;
	}
	return false;
}

/* Ends the span of the latest checkpoint. */
static void end_span(struct line_table *table, uint64_t end)
{
	size_t latest = table->checkpoints.count - 1;
	uint64_t start = table->checkpoints.items[latest].row.address;

	if (start < end)
		range_map_add(&table->spans, start, end, latest);
	else
		table->checkpoints.count--;
}

/* `row` is the first of the sequence, and is left as its last. */
static void index_sequence(struct line_table *table, struct cursor *program, struct line_row *row)
{
	for (bool more = true; more && !row->ends_sequence;) {
		*PUSH(&table->checkpoints) =
			(struct line_checkpoint){ *row, cursor_offset(program) };
		for (unsigned i = 0; i < ROWS_A_CHECKPOINT && more && !row->ends_sequence; i++)
			more = next_row(&table->header, program, row);
		end_span(table, row->address);
	}
}

static bool index_program(struct line_table *table, struct code_bounds bounds)
{
	struct cursor program = table->header.program;
	struct line_row row = first_row;

	while (next_row(&table->header, &program, &row)) {
		if (code_bounds_hold(bounds, row.address))
			index_sequence(table, &program, &row);
		while (!row.ends_sequence && next_row(&table->header, &program, &row))
			continue;
	}
	range_map_seal(&table->spans);
	return !program.failed;
}

struct line_table *line_table_create(struct die root, struct code_bounds bounds)
{
	struct line_table *table = memory_allocate(1, sizeof(*table));
	struct form_value offset = die_value(root, DW_AT_stmt_list);

	if (offset.kind == VALUE_ABSENT)
		return table;
	const struct dwarf_file *file = root.unit->file;
	struct cursor bytes =
		dwarf_file_read_table(file, SECTION_LINE, offset.number, &table->storage);

	table->unit = root.unit;
	table->directory = die_text(root, DW_AT_comp_dir, &file->pool->arena);
	if (!read_header(&table->header, bytes) || !index_program(table, bounds))
		dwarf_file_fail(file, SECTION_LINE);
	return table;
}

void line_table_destroy(struct line_table *table)
{
	if (!table)
		return;
	free(table->header.directories.items);
	free(table->header.files.items);
	free(table->checkpoints.items);
	range_map_deinit(&table->spans);
	buffer_deinit(&table->storage);
	free(table);
}

void line_table_find(struct line_table *table, uint64_t address, struct source_place *place)
{
	const struct range *span = range_map_find(&table->spans, address);

	if (!span)
		return;
	const struct line_checkpoint *checkpoint = &table->checkpoints.items[span->value];
	struct cursor program = table->header.program;
	struct line_row found = checkpoint->row;
	struct line_row next = found;

	cursor_seek(&program, checkpoint->resume_at);
	while (next_row(&table->header, &program, &next) && !next.ends_sequence &&
	       next.address <= address)
		found = next;
	place->line = found.line;
	place->discriminator = found.discriminator;
	place->file = line_table_path(table, found.file);
}

/* An absolute component replaces the path so far. */
static void descend(const struct dwarf_unit *unit, struct form_value component, struct buffer *path)
{
	const char *text = unit_read_string(unit, component, &unit->file->pool->arena);

	if (text[0] == '/')
		path->size = 0;
	if (*text && path->size && path->bytes[path->size - 1] != '/')
		buffer_add_byte(path, '/');
	buffer_add_text(path, text);
}

const char *line_table_path(struct line_table *table, uint64_t index)
{
	const struct line_header *header = &table->header;
	const struct dwarf_unit *unit = table->unit;

	if (index >= header->files.count)
		return NULL;
	struct path_entry *file = &header->files.items[index];

	if (file->path || file->name.kind == VALUE_ABSENT)
		return file->path;
	SCOPED(buffer) path = { 0 };

	/* From DWARF 5, directory 0 is that of the compilation, so it is not put under itself. */
	if (header->encoding.version < 5 || file->directory != 0)
		buffer_add_text(&path, table->directory);
	if (file->directory < header->directories.count)
		descend(unit, header->directories.items[file->directory].name, &path);
	descend(unit, file->name, &path);
	if (path.size)
		file->path = arena_text(&unit->file->pool->arena, buffer_text(&path));
	return file->path;
}
