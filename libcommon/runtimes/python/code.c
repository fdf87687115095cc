/* Names and lines of code objects. */
#include "runtimes/python/objects.h"

enum {
	MAX_LINE_TABLE_SIZE = 4 << 20,
	/* The cache is emptied only between stacks, so a stack that needs more is cut. */
	MAX_ARENA_SIZE = 24 << 20,
	/* Enough to search the classes of hundreds of new functions in one stack. */
	MAX_SEARCHED_OBJECTS = 1 << 17,
	INSTRUCTION_SIZE = 2,
	REFERENCE_TAG_BITS = 3, /* of a _PyStackRef */
};

/* What has been read of a code object. */
struct python_code {
	bool is_read;
	/* Its `function` is NULL for code that is the interpreter's own. */
	struct runtime_frame frame;
	/* The instruction whose line `frame` has. A caller mostly stays there. */
	int64_t offset;
	struct cursor line_table;
};

void python_begin_stack(struct python *python)
{
	frame_cache_trim(&python->runtime);
	python->search_budget = MAX_SEARCHED_OBJECTS;
}

/* Returns the string in the cache, or NULL. */
static const char *read_string(struct python *python, uint64_t string)
{
	SCOPED(buffer) text = { 0 };

	if (!python_append_string(python, string, &text) || python->runtime.memory->failed)
		return NULL;
	return frame_cache_text(&python->runtime, &text);
}

static struct cursor read_bytes(struct python *python, uint64_t object)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	struct target_memory *memory = python->runtime.memory;
	SCOPED(buffer) bytes = { 0 };

	target_append(memory, object + offsets->bytes_data,
		      target_u64(memory, object + offsets->bytes_size), MAX_LINE_TABLE_SIZE,
		      &bytes);
	return cursor_over(
		arena_copy(&python->runtime.cache.arena, buffer_text(&bytes), bytes.size),
		bytes.size);
}

static uint64_t code_address(struct python *python, uint64_t frame)
{
	return python_word(python, frame + python->layout.offsets.frame_code) &
	       ~(uint64_t)REFERENCE_TAG_BITS;
}

/* A decorator can give its wrapper the qualified name of the function that it wraps. */
static const char *read_older_name(struct python *python, uint64_t frame, uint64_t code)
{
	const char *name =
		read_string(python, python_word(python, code + python->layout.offsets.code_name));

	if (!name)
		return NULL;
	const char *qualname = read_string(python, python_find_qualname(python, frame, code));
	const char *dot = qualname ? strrchr(qualname, '.') : NULL;

	python->runtime.memory->failed = false;
	return dot && strcmp(dot + 1, name) == 0 ? qualname : name;
}

/* The code that the frame runs, or NULL if it cannot be read. */
static struct python_code *find_code(struct python *python, uint64_t frame)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	struct target_memory *memory = python->runtime.memory;
	uint64_t address = code_address(python, frame);
	uint64_t name = python_word(python, address + offsets->code_name);
	uint64_t qualname =
		offsets->code_qualname ? python_word(python, address + offsets->code_qualname) : 0;
	uint64_t file = python_word(python, address + offsets->code_filename);
	uint64_t line_table = python_word(python, address + offsets->code_line_table);
	uint32_t first_line = target_u32(memory, address + offsets->code_first_line);
	/* Code that is made and freed in a loop can have all the same addresses each time. */
	uint64_t name_hash = python_word(python, name + offsets->unicode_length + WORD);
	struct python_code *code =
		DICTIONARY_RECORD(&python->runtime.cache, struct python_code, address, name,
				  qualname, file, line_table, first_line, name_hash);

	if (memory->failed || (!code->is_read && python->runtime.cache.arena.size > MAX_ARENA_SIZE))
		return NULL;
	/* From 3.13, a frame of static code lies below each __init__, to check its result. */
	if (code->is_read || (!first_line && file == name))
		return code;
	code->frame.function =
		qualname ? read_string(python, qualname) : read_older_name(python, frame, address);
	code->frame.file = read_string(python, file);
	code->frame.start_line = first_line;
	code->line_table = read_bytes(python, line_table);
	code->offset = INT64_MAX;
	code->is_read = code->frame.function && code->frame.file && !memory->failed;
	return code->is_read ? code : NULL;
}

/* From 3.14, each thread of a free-threaded build may run a copy of the instructions. */
static uint64_t first_instruction(struct python *python, uint64_t frame)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	struct target_memory *memory = python->runtime.memory;
	uint64_t code = code_address(python, frame);
	uint64_t copy =
		offsets->code_tlbc ? target_u32(memory, frame + offsets->frame_tlbc_index) : 0;

	if (!copy)
		return code + offsets->code_instructions;
	/* A _PyCodeArray is its size and then its entries. */
	return python_word(python,
			   python_word(python, code + offsets->code_tlbc) + (1 + copy) * WORD);
}

int64_t python_instruction_offset(struct python *python, uint64_t frame)
{
	struct target_memory *memory = python->runtime.memory;
	uint64_t field = frame + python->layout.offsets.frame_instruction;

	if (python->layout.minor >= 11)
		return (int64_t)(target_u64(memory, field) - first_instruction(python, frame));
	return (int64_t)(int32_t)target_u32(memory, field) *
	       (python->layout.minor == 10 ? INSTRUCTION_SIZE : 1);
}

bool python_add_frame(struct python *python, uint64_t frame, struct runtime_stack *stack)
{
	struct python_code *code = find_code(python, frame);

	if (!code || !code->frame.function)
		return code;

	int64_t offset = python_instruction_offset(python, frame);

	if (offset < 0)
		code->frame.line = code->frame.start_line;
	else if (offset != code->offset)
		code->frame.line = python_line_at(code->line_table, python->layout.minor,
						  code->frame.start_line, (uint64_t)offset);
	code->offset = offset;
	return runtime_stack_add(stack, &code->frame);
}
