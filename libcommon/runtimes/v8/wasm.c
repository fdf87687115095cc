/*
 * A frame of WebAssembly has its instance, which leads to the NativeModule that owns the code.
 * Functions are named by the module's own bytes.
 */
#include <inttypes.h>

#include "formats/text.h"
#include "runtimes/v8/frame.h"

enum { FRAME_INSTANCE = -16, X86_PUSH_RBP = 0x55, X86_RET = 0xc3, X86_PROLOGUE_SIZE = 4 };

/* A Managed points to its destructor, that to a shared_ptr, and that to the object. */
enum { MANAGED_DESTRUCTOR = 8, DESTRUCTOR_POINTER = 24 };

/* A std::map of libstdc++. The vector of the code that is yet to be entered follows it. */
enum {
	MAP_ROOT = 16,
	MAP_SIZE = 48,
	NODE_LEFT = 16,
	NODE_RIGHT = 24,
	NODE_KEY = 32,
	NODE_VALUE = 40
};
enum { MAX_TREE_DEPTH = 64, MAX_NEW_CODE = 1 << 17 };

enum { CODE_MODULE = 0, CODE_INSTRUCTIONS = 8 };

/* Of the binary format. */
enum {
	HEADER_SIZE = 8,
	CUSTOM_SECTION = 0,
	MODULE_NAME = 0,
	FUNCTION_NAMES = 1,
	MAX_SECTIONS = 256
};
enum { MAX_HEAD_SIZE = 16, MAX_NAMES_SIZE = 16 << 20 };

static uint64_t word(struct v8 *v8, uint64_t address)
{
	return target_u64(v8->runtime.memory, address);
}

static uint64_t module_of(struct v8 *v8, uint64_t instance)
{
	uint64_t managed = instance;

	for (const int16_t *field = v8->layout.version.wasm.path; *field; field++)
		managed = v8_field(v8, v8_follow(v8, managed), *field);

	uint64_t destructor = v8_field(v8, v8_follow(v8, managed), MANAGED_DESTRUCTOR);

	return word(v8, word(v8, destructor + DESTRUCTOR_POINTER));
}

static bool holds(struct v8 *v8, uint64_t module, uint64_t code, uint64_t pc)
{
	return code && word(v8, code + CODE_MODULE) == module &&
	       pc - word(v8, code + CODE_INSTRUCTIONS) <
		       target_u32(v8->runtime.memory, code + v8->layout.version.wasm.code_size);
}

static uint64_t search_code(struct v8 *v8, uint64_t module, uint64_t pc)
{
	uint64_t map = module + v8->layout.version.wasm.owned_code;
	uint64_t node = word(v8, map + MAP_ROOT);
	uint64_t code = 0;

	for (size_t i = 0; node && i < MAX_TREE_DEPTH; i++) {
		bool is_below = word(v8, node + NODE_KEY) <= pc;

		code = is_below ? word(v8, node + NODE_VALUE) : code;
		node = word(v8, node + (is_below ? NODE_RIGHT : NODE_LEFT));
	}

	uint64_t first = word(v8, map + MAP_SIZE);
	uint64_t count = (word(v8, map + MAP_SIZE + 8) - first) / 8;

	/* Of the code that is not in the map yet, the newest is likeliest to run. */
	while (!holds(v8, module, code, pc) && count && count <= MAX_NEW_CODE) {
		code = word(v8, first + 8 * --count);
		if (word(v8, code + CODE_MODULE) != module)
			return 0;
	}
	return holds(v8, module, code, pc) ? code : 0;
}

/* The module's WasmCode that holds `pc`, or 0. */
static uint64_t find_code(struct v8 *v8, uint64_t module, uint64_t pc)
{
	enum { GRANULE = 64 }; /* code is aligned so */
	uint64_t code = table_get_number(&v8->wasm_code, pc / GRANULE);

	if (holds(v8, module, code, pc))
		return code;
	code = address_range_holds(v8->runtime.image, pc) ? 0 : search_code(v8, module, pc);
	if (code)
		table_put_number(&v8->wasm_code, pc / GRANULE, code);
	return code;
}

/* Appends the subsections of the section "name", if the module has that. */
static void read_name_section(struct v8 *v8, uint64_t bytes, uint64_t size, struct buffer *names)
{
	for (uint64_t i = 0, at = HEADER_SIZE; i < MAX_SECTIONS && at < size; i++) {
		uint8_t start[MAX_HEAD_SIZE] = { 0 };
		struct cursor head = cursor_over(start, sizeof(start));

		target_read(v8->runtime.memory, bytes + at, start, MIN(sizeof(start), size - at));

		uint8_t kind = cursor_u8(&head);
		uint64_t length = cursor_uleb(&head);
		uint64_t end = at + cursor_offset(&head) + length;

		if (kind == CUSTOM_SECTION && text_take_prefix(&head, "\004name")) {
			at += cursor_offset(&head);
			target_append(v8->runtime.memory, bytes + at, end - at, MAX_NAMES_SIZE,
				      names);
			return;
		}
		at = end;
	}
}

static struct cursor take_sized(struct cursor *bytes)
{
	return cursor_slice(bytes, cursor_uleb(bytes));
}

/* The section is read once for each module, and is kept with the scripts. */
static struct cursor find_names(struct v8 *v8, uint64_t module, uint64_t *size)
{
	uint64_t vector = word(v8, module + v8->layout.version.wasm.wire_bytes);
	uint64_t bytes = word(v8, vector);

	*size = word(v8, vector + 8);

	struct cursor *known = DICTIONARY_RECORD(&v8->scripts, struct cursor, module, bytes, *size);
	SCOPED(buffer) names = { 0 };

	if (known->start)
		return *known;
	if (!v8_scripts_are_full(v8))
		read_name_section(v8, bytes, *size, &names);
	*known = cursor_over(arena_copy_text(&v8->scripts.arena, buffer_text(&names), names.size),
			     names.size);
	return *known;
}

static void set_name(struct buffer *text, const char *prefix, struct cursor name)
{
	text->size = 0;
	buffer_add_text(text, prefix);
	buffer_add(text, name.next, MIN(cursor_left(&name), MAX_RUNTIME_TEXT));
}

static struct runtime_frame describe(struct v8 *v8, struct cursor names, uint64_t size,
				     uint32_t index)
{
	SCOPED(buffer) function = { 0 };
	SCOPED(buffer) file = { 0 };

	buffer_printf(&function, "wasm-function[%u]", index);
	buffer_printf(&file, "wasm://wasm/%" PRIu64 "-bytes", size);
	while (cursor_left(&names)) {
		uint8_t kind = cursor_u8(&names);
		struct cursor part = take_sized(&names);

		if (kind == MODULE_NAME)
			set_name(&file, "wasm://wasm/", take_sized(&part));
		for (cursor_uleb(&part); kind == FUNCTION_NAMES && cursor_left(&part);) {
			uint64_t named = cursor_uleb(&part);
			struct cursor name = take_sized(&part);

			if (named == index && !text_is_empty(name))
				set_name(&function, "", name);
		}
	}
	return (struct runtime_frame){
		.function = frame_cache_text(&v8->runtime, &function),
		.file = frame_cache_text(&v8->runtime, &file),
	};
}

static void add_function(struct v8 *v8, uint64_t module, uint64_t code, uint64_t fp,
			 struct runtime_stack *stack)
{
	uint32_t index = target_u32(v8->runtime.memory, code + v8->layout.version.wasm.code_index);
	uint64_t size = 0;

	/* A table of jumps is no function. */
	if (!code || index == UINT32_MAX)
		return;

	struct cursor names = find_names(v8, module, &size);
	struct frame_key key = { { (uintptr_t)names.next, index } };
	const struct cached_frames *cached = frame_cache_find(&v8->runtime, key);

	if (!cached) {
		struct runtime_frame frame = describe(v8, names, size, index);

		cached = frame_cache_add(&v8->runtime, key, &frame, 1);
	}
	cached_frames_push(cached, fp, stack);
}

/* Whether the code at `pc` has made no frame, and so runs in that of its caller. */
static bool is_frameless(struct v8 *v8, uint64_t code, uint64_t pc)
{
	uint64_t start = word(v8, code + CODE_INSTRUCTIONS);

	return !code || (v8->runtime.arch->machine == EM_X86_64 &&
			 (pc - start < X86_PROLOGUE_SIZE ||
			  target_u8(v8->runtime.memory, start) != X86_PUSH_RBP ||
			  target_u8(v8->runtime.memory, pc) == X86_RET));
}

void v8_add_wasm_frames(struct v8 *v8, const struct v8_frame *frame, struct runtime_stack *stack)
{
	uint64_t instance = v8_slot(frame, FRAME_INSTANCE);

	/* Where a JavaScript frame has its context, others have twice their type. */
	if (v8_slot(frame, v8->layout.frame_context) != 2 * (uint64_t)v8->layout.wasm_frame_type ||
	    !v8_is_object(instance) || !frame->pc)
		return;

	uint64_t module = module_of(v8, instance);
	uint64_t code = module ? find_code(v8, module, frame->pc) : 0;

	add_function(v8, module, code, frame->fp, stack);
	if (module && frame->other_pc && is_frameless(v8, code, frame->pc))
		add_function(v8, module, find_code(v8, module, frame->other_pc), frame->fp, stack);
}
