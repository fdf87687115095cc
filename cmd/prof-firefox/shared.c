#include "shared.h"

#include <stdlib.h>

#include "base/json_writer.h"
#include "profile/track_names.h"

enum { RESOURCE_LIBRARY = 1, NO_RESOURCE = -1, NO_ADDRESS = -1, BREAKPAD_ID_SIZE = 16 };

static const struct column_layout layouts[SHARED_TABLE_COUNT] = {
	[STACKS] = { "stackTable", .names = { "frame", "prefix" } },
	[FRAMES] = { "frameTable",
		     .names = { "func", "line", "address", "inlineDepth", "category", "subcategory",
				"column", "nativeSymbol", "innerWindowID" } },
	[FUNCTIONS] = { "funcTable",
			.names = { "name", "resource", "source", "lineNumber", "columnNumber",
				   "isJS", "relevantForJS" },
			.forms = { [5] = AS_BOOL, AS_BOOL } },
	[RESOURCES] = { "resourceTable", .names = { "type", "lib", "name", "host" } },
	[SOURCES] = { "sources", .names = { "filename", "id" } },
	[SYMBOLS] = { "nativeSymbols", .names = { "libIndex", "address", "name", "functionSize" } },
};

void add_categories(struct buffer *json)
{
	static const char *const categories[CATEGORY_COUNT][2] = {
		[FRAME_NATIVE] = { "Native", "yellow" },
		[FRAME_KERNEL] = { "Kernel", "orange" },
		[FRAME_JIT] = { "JIT", "green" },
		[FRAME_SCRIPT] = { "Script", "green" },
		[FRAME_MARKER] = { "Other", "grey" }, /* the viewer needs one that is grey */
		[CATEGORY_RUNNABLE] = { "Runnable", "purple" },
		[CATEGORY_BLOCKED] = { "Blocked", "lightblue" },
		[CATEGORY_LABEL] = { "Label", "brown" },
	};

	json_open(json_new_line(json), "categories", '[');
	for (size_t i = 0; i < CATEGORY_COUNT; i++) {
		json_open(json, NULL, '{');
		json_add_text(json, "name", categories[i][0]);
		json_add_text(json, "color", categories[i][1]);
		json_open(json, "subcategories", '[');
		json_add_text(json, NULL, "Other");
		json_close(json, "]}");
	}
	json_close(json, "]");
}

int64_t wait_category(const struct stack *stack)
{
	return stack->state == STATE_BLOCKED ? CATEGORY_BLOCKED : CATEGORY_RUNNABLE;
}

int64_t shared_tables_string(struct shared_tables *tables, const char *text)
{
	union dictionary_value *known = dictionary_at_text(&tables->known_strings, text);

	if (!known->number) {
		known->number = tables->known_strings.entries.count;
		json_add_text(json_new_line(&tables->strings), NULL, text);
	}
	return (int64_t)known->number - 1;
}

/* The profile holds each path once, so its address identifies it. */
static int64_t find_source(struct shared_tables *tables, const char *path)
{
	if (!path)
		return NO_VALUE;
	size_t row = table_index(&tables->of[SOURCES].rows, (uintptr_t)path);

	if (row == tables->of[SOURCES].length)
		COLUMN_TABLE_ADD(&tables->of[SOURCES], shared_tables_string(tables, path),
				 NO_VALUE);
	return (int64_t)row;
}

/* Breakpad reads the start of a build id as a little-endian GUID, and appends an age of 0. */
static void add_breakpad_id(struct buffer *json, const struct module *module)
{
	static const uint8_t order[BREAKPAD_ID_SIZE] = { 3, 2, 1,  0,  5,  4,  7,  6,
							 8, 9, 10, 11, 12, 13, 14, 15 };

	buffer_add_byte(json_add_key(json, "breakpadId"), '"');
	for (size_t i = 0; i < BREAKPAD_ID_SIZE; i++)
		buffer_printf(json, "%02X",
			      order[i] < module->build_id_size ? module->build_id[order[i]] : 0);
	buffer_add_text(json, "0\"");
}

static void add_library(struct buffer *json, const struct module *module)
{
	json_open(json_new_line(json), NULL, '{');
	json_add_text(json, "name", module_name(module));
	json_add_text(json, "debugName", module_name(module));
	json_add_text(json, "path", module->path);
	json_add_text(json, "debugPath", module->path);
	json_add_text(json, "arch", "");
	add_breakpad_id(json, module);
	buffer_add_byte(json_add_key(json, "codeId"), '"');
	buffer_add_hex(json, module->build_id, module->build_id_size);
	buffer_add_text(json, "\"}");
}

/* A module is a library and a resource, of the same index. */
static int64_t find_resource(struct shared_tables *tables, const struct module *module)
{
	if (!module)
		return NO_RESOURCE;
	size_t row = table_index(&tables->of[RESOURCES].rows, (uintptr_t)module->path);

	if (row == tables->of[RESOURCES].length) {
		add_library(&tables->libraries, module);
		COLUMN_TABLE_ADD(&tables->of[RESOURCES], RESOURCE_LIBRARY, (int64_t)row,
				 shared_tables_string(tables, module_name(module)), NO_VALUE);
	}
	return (int64_t)row;
}

/* The format gives a function one source file: here, that of its first place. */
static int64_t find_function(struct shared_tables *tables, const struct function *function,
			     struct symbol symbol)
{
	size_t row = table_index(&tables->of[FUNCTIONS].rows, (uintptr_t)function);

	if (row < tables->of[FUNCTIONS].length)
		return (int64_t)row;
	int64_t name = shared_tables_string(tables, function->shown_name);
	int64_t resource = find_resource(tables, function->module);
	bool is_script = function->kind == FRAME_SCRIPT || function->kind == FRAME_JIT;

	return COLUMN_TABLE_ADD(
		&tables->of[FUNCTIONS], name, resource, find_source(tables, symbol.file),
		symbol.start_line ? symbol.start_line : NO_VALUE, NO_VALUE, is_script, false);
}

static int64_t address_of(const struct frame *frame)
{
	uint64_t address = frame_symbol_address(frame);

	return frame->module && frame->flags & FRAME_HAS_ADDRESS && address <= INT32_MAX ?
		       (int64_t)address :
		       NO_ADDRESS;
}

/* The first of a location's frames: each function has one, and the outermost comes first. */
static int64_t find_frames(struct shared_tables *tables, const struct location *location,
			   int64_t category)
{
	uint64_t key = (uintptr_t)location * CATEGORY_COUNT + (uint64_t)category;
	uint64_t number = table_get_number(&tables->of[FRAMES].rows, key);

	if (number)
		return (int64_t)number - 1;
	number = tables->of[FRAMES].length + 1;
	for (size_t i = location->function_count; i-- > 0;) {
		struct symbol symbol = frame_function(location->frame, i);

		COLUMN_TABLE_ADD(&tables->of[FRAMES],
				 find_function(tables, location->functions[i], symbol),
				 symbol.line ? symbol.line : NO_VALUE, address_of(location->frame),
				 (int64_t)(location->function_count - 1 - i), category, 0, NO_VALUE,
				 NO_VALUE, 0);
	}
	table_put_number(&tables->of[FRAMES].rows, key, number);
	return (int64_t)number - 1;
}

/* Adds the stacks that lead from `prefix` into a location, and returns the last. */
static int64_t add_call(struct shared_tables *tables, int64_t prefix,
			const struct location *location, int64_t category)
{
	int64_t first = find_frames(tables, location, category);

	for (size_t i = 0; i < location->function_count; i++)
		prefix = COLUMN_TABLE_ADD(&tables->of[STACKS], first + (int64_t)i, prefix);
	return prefix;
}

/* Samples without a stack are in one function, "[unknown]". */
static int64_t add_unknown_stack(struct shared_tables *tables, int64_t category)
{
	static const struct frame frame = { .name = "[unknown]" };
	static const struct location location = { 0, &frame, 1, { &unknown_function } };

	return add_call(tables, NO_VALUE, &location, category);
}

/* A sample has the colour of its last frame, so a wait ends in a copy of that in its own colour. */
static int64_t find_stack(struct shared_tables *tables, const struct stack *stack,
			  const int64_t *call_rows)
{
	const struct call *leaf = stack->leaf;
	bool is_waiting = stack_is_waiting(stack);

	if (!leaf)
		return add_unknown_stack(tables, is_waiting ? wait_category(stack) : FRAME_MARKER);
	if (!is_waiting)
		return call_rows[leaf->index];
	return add_call(tables, leaf->caller ? call_rows[leaf->caller->index] : NO_VALUE,
			leaf->location, wait_category(stack));
}

void shared_tables_init(struct shared_tables *tables, const struct profile *profile)
{
	AUTO_FREE int64_t *call_rows = memory_allocate(profile->calls.count, sizeof(*call_rows));

	tables->stack_rows = memory_allocate(profile->stacks.count, sizeof(*tables->stack_rows));
	for (size_t i = 0; i < SHARED_TABLE_COUNT; i++)
		tables->of[i].layout = &layouts[i];
	for (size_t i = 0; i < profile->calls.count; i++) {
		const struct call *call = profile->calls.items[i];

		call_rows[i] =
			add_call(tables, call->caller ? call_rows[call->caller->index] : NO_VALUE,
				 call->location, call->location->frame->kind);
	}
	for (size_t i = 0; i < profile->stacks.count; i++)
		tables->stack_rows[i] = find_stack(tables, &profile->stacks.items[i], call_rows);
}

void shared_tables_deinit(struct shared_tables *tables)
{
	free(tables->stack_rows);
	for (size_t i = 0; i < SHARED_TABLE_COUNT; i++)
		column_table_deinit(&tables->of[i]);
	buffer_deinit(&tables->strings);
	buffer_deinit(&tables->libraries);
	dictionary_deinit(&tables->known_strings);
}

struct error *shared_tables_write(const struct shared_tables *tables, struct output *output)
{
	struct buffer *json = &output->buffer;

	json_add_array(json_new_line(json), "libs", &tables->libraries);
	json_open(json_new_line(json), "shared", '{');
	json_add_array(json, "stringArray", &tables->strings);
	for (size_t i = 0; i < SHARED_TABLE_COUNT; i++) {
		TRY(column_table_write(&tables->of[i], output));
		json_close(json, "}");
	}
	json_close(json, "}");
	return NULL;
}
