/*
 * Rows are not stored. One pass over the program notes its state every few rows, and a lookup runs
 * it on from the nearest of those checkpoints.
 */
#include "symbols/line_table.h"

#include <stdlib.h>

#include "symbols/line_header.h"

enum { ROWS_A_CHECKPOINT = 64 };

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
	struct arena paths;
};

static const struct line_row first_row = { .file = 1, .line = 1 };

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

struct error *line_table_create(struct dwarf_unit *unit, struct form_value offset,
				const char *directory, struct code_bounds bounds,
				struct line_table **result)
{
	AUTO(line_table) table = memory_allocate(1, sizeof(*table));
	struct cursor bytes;

	table->unit = unit;
	table->directory = directory;
	if (offset.kind != VALUE_ABSENT) {
		TRY(dwarf_file_read_table(unit->file, SECTION_LINE, offset.number, &table->storage,
					  &bytes));
		if (!line_header_init(&table->header, bytes) || !index_program(table, bounds))
			return dwarf_file_damaged(unit->file, SECTION_LINE);
	}
	*result = TAKE(table);
	return NULL;
}

void line_table_destroy(struct line_table *table)
{
	if (!table)
		return;
	line_header_deinit(&table->header);
	range_map_deinit(&table->spans);
	buffer_deinit(&table->storage);
	arena_deinit(&table->paths);
	free(table->checkpoints.items);
	free(table);
}

struct error *line_table_find(struct line_table *table, uint64_t address,
			      struct source_place *place)
{
	const struct range *span = range_map_find(&table->spans, address);

	if (!span)
		return NULL;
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
	return line_table_path(table, found.file, &place->file);
}

struct error *line_table_path(struct line_table *table, uint64_t index, const char **path)
{
	SCOPED(buffer) text = { 0 };

	*path = NULL;
	if (index >= table->header.files.count)
		return NULL;
	struct path_entry *file = &table->header.files.items[index];

	if (!file->path) {
		TRY(line_header_read_path(&table->header, table->unit, table->directory, index,
					  &text));
		if (text.size)
			file->path = arena_copy_text(&table->paths, buffer_text(&text), text.size);
	}
	*path = file->path;
	return NULL;
}
