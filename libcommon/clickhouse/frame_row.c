#include "clickhouse/frame_row.h"

enum { NUMBERS_PER_SEGMENT = 3 };

static void write_module(struct buffer *row, const struct module *module)
{
	/* Each host installed the file at its own time, and a build id identifies it better. */
	bool has_build_id = module->build_id_size > 0;

	row_binary_add_text(row, module->path);
	buffer_add_byte(row, (uint8_t)module->flags);
	buffer_add_sized(row, module->build_id, module->build_id_size);
	buffer_add_fixed(row, has_build_id ? 0 : module->file_size, 8);
	buffer_add_fixed(row, has_build_id ? 0 : (uint64_t)module->file_time, 8);
	buffer_add_uleb(row, NUMBERS_PER_SEGMENT * module->segment_count);
	for (size_t i = 0; i < module->segment_count; i++) {
		buffer_add_fixed(row, module->segments[i].address, 8);
		buffer_add_fixed(row, module->segments[i].size, 8);
		buffer_add_fixed(row, module->segments[i].file_offset, 8);
	}
}

static void write_symbols(struct buffer *row, const struct symbol *symbols, size_t count)
{
	buffer_add_uleb(row, count);
	for (size_t i = 0; i < count; i++)
		row_binary_add_text(row, symbols[i].function);
	buffer_add_uleb(row, count);
	for (size_t i = 0; i < count; i++)
		row_binary_add_text(row, symbols[i].linkage_name);
	buffer_add_uleb(row, count);
	for (size_t i = 0; i < count; i++)
		row_binary_add_text(row, symbols[i].file);
	buffer_add_uleb(row, count);
	for (size_t i = 0; i < count; i++)
		buffer_add_fixed(row, symbols[i].line, 4);
	buffer_add_uleb(row, count);
	for (size_t i = 0; i < count; i++)
		buffer_add_fixed(row, symbols[i].start_line, 4);
}

void frame_row_write(struct buffer *row, const struct frame *frame)
{
	static const struct module no_module;
	/* The kernel and JIT compilers put a function at another address on every host. */
	bool is_named = frame->symbol_count && frame->symbols[frame->symbol_count - 1].function;
	bool keeps_address = frame->kind == FRAME_NATIVE || !is_named;

	buffer_add_byte(row, frame->kind);
	buffer_add_byte(row, keeps_address ? frame->flags : frame->flags & FRAME_INLINED);
	buffer_add_fixed(row, keeps_address ? frame->address : 0, 8);
	buffer_add_fixed(row, keeps_address ? frame->function_start : 0, 8);
	write_module(row, frame->module ? frame->module : &no_module);
	write_symbols(row, frame->symbols, frame->symbol_count);
}

static const struct module *read_module(struct cursor *row, struct catalog *catalog)
{
	struct module_segment segments[MAX_MODULE_SEGMENTS];
	struct module module = { .segments = segments };

	module.path = row_binary_text(row, catalog);
	module.flags = row_binary_enum(row, MODULE_FLAGS);
	module.build_id_size = row_binary_length(row, MAX_BUILD_ID_SIZE);
	module.build_id = cursor_bytes(row, module.build_id_size);
	module.file_size = cursor_u64(row);
	module.file_time = cursor_signed(row, 8);

	size_t numbers = row_binary_length(row, NUMBERS_PER_SEGMENT * COUNT_OF(segments));
	if (numbers % NUMBERS_PER_SEGMENT)
		cursor_fail(row);
	module.segment_count = numbers / NUMBERS_PER_SEGMENT;
	for (size_t i = 0; i < module.segment_count; i++) {
		segments[i].address = cursor_u64(row);
		segments[i].size = cursor_u64(row);
		segments[i].file_offset = cursor_u64(row);
	}
	return module.path && !row->failed ? catalog_module(catalog, &module) : NULL;
}

static void expect_length(struct cursor *row, size_t length)
{
	if (cursor_uleb(row) != length)
		cursor_fail(row);
}

static uint32_t read_symbols(struct cursor *row, struct catalog *catalog, struct symbol *symbols)
{
	size_t count = row_binary_length(row, MAX_INLINE_DEPTH);

	for (size_t i = 0; i < count; i++)
		symbols[i].function = row_binary_text(row, catalog);
	expect_length(row, count);
	for (size_t i = 0; i < count; i++)
		symbols[i].linkage_name = row_binary_text(row, catalog);
	expect_length(row, count);
	for (size_t i = 0; i < count; i++)
		symbols[i].file = row_binary_text(row, catalog);
	expect_length(row, count);
	for (size_t i = 0; i < count; i++)
		symbols[i].line = cursor_u32(row);
	expect_length(row, count);
	for (size_t i = 0; i < count; i++)
		symbols[i].start_line = cursor_u32(row);
	return (uint32_t)count;
}

const struct frame *frame_row_read(struct cursor *row, struct catalog *catalog)
{
	struct symbol symbols[MAX_INLINE_DEPTH];
	struct frame frame = { .symbols = symbols };

	frame.kind = row_binary_enum(row, FRAME_MARKER);
	frame.flags = row_binary_enum(row, FRAME_FLAGS);
	frame.address = cursor_u64(row);
	frame.function_start = cursor_u64(row);
	frame.module = read_module(row, catalog);
	frame.symbol_count = read_symbols(row, catalog, symbols);
	return row->failed ? NULL : catalog_frame(catalog, &frame);
}
