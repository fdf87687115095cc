#include "elf/go_table.h"

#include <stdlib.h>

#include "elf/go_module.h"

/* Where the fields of the runtime's _func are, in words of 32 bits. */
enum {
	FUNC_NAME = 1,
	FUNC_PCSP = 4,
	FUNC_PCFILE,
	FUNC_PCLINE,
	FUNC_PCDATA_COUNT,
	FUNC_UNIT_FILES,
	FUNC_START_LINE, /* since Go 1.20, which moves the rest up by one */
};

enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };

/* The sizes of the runtime's inlinedCall. */
enum { CALL_SIZE_1_18 = 20, CALL_SIZE_1_20 = 16 };

struct go_table {
	const struct elf_file *elf;
	struct go_module module;
	bool has_start_lines; /* it is of Go 1.20 or later */
};

struct error *go_table_open(struct elf_file *elf, struct go_table **result)
{
	*result = NULL;
	if (!elf_is_go(elf))
		return NULL;
	AUTO(go_table) table = memory_allocate(1, sizeof(*table));

	TRY(go_module_find(elf, &table->module));
	table->elf = elf;
	table->has_start_lines = table->module.magic == GO_MAGIC_1_20;
	*result = TAKE(table);
	return NULL;
}

void go_table_destroy(struct go_table *table)
{
	free(table);
}

static uint32_t u32_at(struct cursor array, uint64_t index)
{
	cursor_bytes(&array, index * sizeof(uint32_t));
	return cursor_u32(&array);
}

/* Returns NULL unless a whole, non-empty text begins at `offset`. */
static const char *text_at(struct cursor texts, uint32_t offset)
{
	cursor_seek(&texts, offset);
	const char *text = cursor_string(&texts);

	return *text && (!offset || !text[-1]) ? text : NULL;
}

/* The word that has funcID, flag and nfuncdata. The offsets of pcdata and funcdata follow it. */
static size_t last_field(const struct go_table *table)
{
	return (size_t)FUNC_START_LINE + table->has_start_lines;
}

/* The functions begin with pairs of a start and the offset of a _func. A last start ends them. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	const struct go_module *module = &table->module;
	uint64_t offset = address - module->text;
	uint64_t low = 0;

	for (uint64_t high = module->function_count + 1; low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (u32_at(module->functions, 2 * middle) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || low > module->function_count)
		return false;
	uint32_t start = u32_at(module->functions, 2 * low - 2);
	struct cursor record = module->functions;

	cursor_seek(&record, u32_at(module->functions, 2 * low - 1));
	*function = (struct go_function){
		.name = text_at(module->function_names, u32_at(record, FUNC_NAME)),
		.start = module->text + start,
		.size = u32_at(module->functions, 2 * low) - start,
		.start_line = table->has_start_lines ? u32_at(record, FUNC_START_LINE) : 0,
		.flags = u32_at(record, last_field(table)) >> 8 & 0xff,
		.record = record,
	};
	return !record.failed && function->name;
}

/*
 * Looks `address` up in the table whose offset is in word `field` of the _func. A table is pairs of
 * a change of the value, zigzag-encoded, and the number of instructions for which that holds.
 */
static bool find_value(const struct go_table *table, const struct go_function *function,
		       size_t field, uint64_t address, int32_t *result)
{
	struct cursor steps = table->module.values;
	uint32_t offset = u32_at(function->record, field);
	uint32_t value = UINT32_MAX;

	cursor_seek(&steps, offset);
	for (uint64_t end = function->start; offset && cursor_left(&steps);) {
		uint32_t change = (uint32_t)cursor_uleb(&steps);

		if (!change && end != function->start)
			break;
		value += -(change & 1) ^ change >> 1;
		end += cursor_uleb(&steps) * table->module.instruction_size;
		if (address < end) {
			*result = (int32_t)value;
			return *result >= 0;
		}
	}
	return false;
}

bool go_function_sp_delta(const struct go_table *table, const struct go_function *function,
			  uint64_t address, int32_t *delta)
{
	return find_value(table, function, FUNC_PCSP, address, delta);
}

bool go_function_line(const struct go_table *table, const struct go_function *function,
		      uint64_t address, const char **file, uint32_t *line)
{
	int32_t file_number;
	int32_t line_number;

	if (!find_value(table, function, FUNC_PCFILE, address, &file_number) ||
	    !find_value(table, function, FUNC_PCLINE, address, &line_number))
		return false;
	uint64_t index =
		(uint64_t)u32_at(function->record, FUNC_UNIT_FILES) + (uint32_t)file_number;

	*file = text_at(table->module.file_names, u32_at(table->module.unit_files, index));
	*line = (uint32_t)line_number;
	return true;
}

static struct error *damaged_inline_tree(const struct go_table *table)
{
	return error_create("%s: Go's table of inlined calls is damaged, or of an unknown release",
			    table->elf->name);
}

static struct error *read_call(const struct go_table *table, const struct go_function *function,
			       uint64_t address, struct go_inlined_call *call)
{
	uint8_t bytes[CALL_SIZE_1_18];
	size_t size = table->has_start_lines ? CALL_SIZE_1_20 : CALL_SIZE_1_18;
	uint64_t offset;

	if (!elf_address_to_offset(table->elf, address, &offset))
		return damaged_inline_tree(table);
	TRY(elf_read(table->elf, offset, size, bytes));
	struct cursor fields = cursor_over(bytes, size);

	cursor_bytes(&fields, table->has_start_lines ? 4 : 12);
	call->name = text_at(table->module.function_names, cursor_u32(&fields));
	call->call_address = function->start + cursor_u32(&fields);
	call->start_line = table->has_start_lines ? cursor_u32(&fields) : 0;
	if (!call->name || call->call_address - function->start >= function->size)
		return damaged_inline_tree(table);
	return NULL;
}

struct error *go_function_inlined_call(const struct go_table *table,
				       const struct go_function *function, uint64_t address,
				       struct go_inlined_call *call)
{
	size_t pcdata = last_field(table) + 1;
	uint32_t pcdata_count = u32_at(function->record, FUNC_PCDATA_COUNT);
	uint32_t funcdata_count = u32_at(function->record, last_field(table)) >> 24;
	uint64_t size = table->has_start_lines ? CALL_SIZE_1_20 : CALL_SIZE_1_18;
	int32_t index;

	*call = (struct go_inlined_call){ 0 };
	if (pcdata_count <= PCDATA_INLINE_INDEX || funcdata_count <= FUNCDATA_INLINE_TREE ||
	    !find_value(table, function, pcdata + PCDATA_INLINE_INDEX, address, &index))
		return NULL;
	uint32_t tree = u32_at(function->record, pcdata + pcdata_count + FUNCDATA_INLINE_TREE);

	return read_call(table, function, table->module.funcdata + tree + (uint32_t)index * size,
			 call);
}
