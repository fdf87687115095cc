/* Names and lines of code objects. */
#include "runtimes/python/lines.h"
#include "runtimes/python/python.h"

enum {
	MAX_LINE_TABLE_SIZE = 4 << 20,
	/* The cache is emptied only between stacks, so a stack that needs more is cut. */
	MAX_ARENA_SIZE = 24 << 20,
	INSTRUCTION_SIZE = 2,
	REFERENCE_TAG_BITS = 3, /* of a _PyStackRef */
};

/* The bits of a string's `state`, after those for `interned`. */
enum { CHARACTER_SIZE_BITS = 7, STRING_IS_COMPACT = 1 << 3, STRING_IS_ASCII = 1 << 4 };

/* Python keeps a byte that was not UTF-8 in a file's name as a lone surrogate. */
static void add_character(struct buffer *text, uint32_t character)
{
	if (character >= 0xdc80 && character <= 0xdcff)
		buffer_add_byte(text, (uint8_t)character);
	else
		buffer_add_code_point(text, character);
}

bool python_append_string(struct python *python, uint64_t string, struct buffer *text)
{
	const struct python_layout *layout = &python->layout;
	struct target_memory *memory = python->runtime.memory;
	unsigned interned_bits = layout->is_free_threaded && layout->minor >= 14 ? 8 : 2;
	uint32_t state =
		target_u32(memory, string + layout->offsets.unicode_state) >> interned_bits;
	uint64_t length = target_u64(memory, string + layout->offsets.unicode_length);
	uint64_t data = string + layout->offsets.unicode_ascii_data;
	size_t size = state & CHARACTER_SIZE_BITS;

	if (!(state & STRING_IS_COMPACT) || (size != 1 && size != 2 && size != 4))
		return false;
	/* PyCompactUnicodeObject adds utf8_length and utf8, and before 3.12 wstr_length. */
	if (!(state & STRING_IS_ASCII))
		data += (layout->minor < 12 ? 3 : 2) * sizeof(uint64_t);
	for (uint64_t i = 0; i < length && text->size < MAX_RUNTIME_TEXT; i++) {
		uint32_t character = 0;

		if (!target_read(memory, data + i * size, &character, size))
			return false;
		add_character(text, character);
	}
	return true;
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
	return target_u64(python->runtime.memory, frame + python->layout.offsets.frame_code) &
	       ~(uint64_t)REFERENCE_TAG_BITS;
}

/* The objects that a code object refers to. */
struct code_fields {
	uint64_t address;
	uint64_t name;
	uint64_t qualname;
	uint64_t filename;
	uint64_t line_table;
	uint64_t first_line;
	/* Code that is made and freed in a loop can have all the same addresses each time. */
	uint64_t name_hash;
};

static struct code_fields read_fields(struct python *python, uint64_t code)
{
	const struct python_offsets *offsets = &python->layout.offsets;
	struct target_memory *memory = python->runtime.memory;
	uint64_t name = target_u64(memory, code + offsets->code_name);

	return (struct code_fields){
		.address = code,
		.name = name,
		.qualname = offsets->code_qualname ?
				    target_u64(memory, code + offsets->code_qualname) :
				    0,
		.filename = target_u64(memory, code + offsets->code_filename),
		.line_table = target_u64(memory, code + offsets->code_line_table),
		.first_line = target_u32(memory, code + offsets->code_first_line),
		.name_hash = target_u64(memory, name + offsets->unicode_length + sizeof(uint64_t)),
	};
}

/* A decorator can give its wrapper the qualified name of the function that it wraps. */
static const char *read_older_name(struct python *python, uint64_t frame,
				   const struct code_fields *fields)
{
	struct target_memory *memory = python->runtime.memory;
	const char *name = read_string(python, fields->name);

	if (!name)
		return NULL;
	const char *qualname =
		read_string(python, python_find_qualname(python, frame, fields->address));
	const char *dot = qualname ? strrchr(qualname, '.') : NULL;

	memory->failed = false;
	return dot && strcmp(dot + 1, name) == 0 ? qualname : name;
}

static struct python_code *read_code(struct python *python, uint64_t frame,
				     const struct code_fields *fields)
{
	struct python_code code = { .first_line = (uint32_t)fields->first_line,
				    .recent_offset = UINT64_MAX };

	/* From 3.13, a frame of static code lies below each __init__, to check its result. */
	if (fields->first_line || fields->filename != fields->name) {
		code.function = fields->qualname ? read_string(python, fields->qualname) :
						   read_older_name(python, frame, fields);
		code.file = read_string(python, fields->filename);
		code.line_table = read_bytes(python, fields->line_table);
		if (!code.function || !code.file || python->runtime.memory->failed)
			return NULL;
	}
	return arena_copy(&python->runtime.cache.arena, &code, sizeof(code));
}

struct python_code *python_code_of(struct python *python, uint64_t frame)
{
	struct code_fields fields = read_fields(python, code_address(python, frame));
	union dictionary_value *known =
		dictionary_find(&python->runtime.cache, &fields, sizeof(fields));

	if (python->runtime.memory->failed)
		return NULL;
	if (known)
		return known->pointer;
	if (python->runtime.cache.arena.size > MAX_ARENA_SIZE)
		return NULL;

	struct python_code *code = read_code(python, frame, &fields);
	if (code)
		dictionary_at(&python->runtime.cache, &fields, sizeof(fields))->pointer = code;
	return code;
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
	return target_u64(memory, target_u64(memory, code + offsets->code_tlbc) +
					  (1 + copy) * sizeof(uint64_t));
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

uint32_t python_line_of(struct python *python, uint64_t frame, struct python_code *code)
{
	int64_t offset = python_instruction_offset(python, frame);

	if (offset < 0)
		return code->first_line;
	if ((uint64_t)offset != code->recent_offset) {
		code->recent_offset = (uint64_t)offset;
		code->recent_line = python_line_at(code->line_table, python->layout.minor,
						   code->first_line, code->recent_offset);
	}
	return code->recent_line;
}
