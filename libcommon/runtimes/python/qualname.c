/*
 * Before 3.11 only a function knows its qualified name, and a frame does not point to its function.
 * So we look where the function is likely to be, and know it by its pointer to the frame's code.
 */
#include "runtimes/python/python.h"

enum { MAX_STACK_SLOTS = 64, MAX_BASES = 32, MAX_ATTRIBUTES = 1024, WORD = 8 };

/* PyDictKeysObject and its entries are in no header. They are the same in 3.9 and 3.10. */
enum { KEYS_SIZE = 8, KEYS_ENTRY_COUNT = 32, KEYS_INDICES = 40, ENTRY_SIZE = 24, ENTRY_VALUE = 16 };

struct function_search {
	struct target_memory *memory;
	const struct python_function_offsets *offsets;
	uint64_t code;
};

static uint64_t qualname_of_function(const struct function_search *search, uint64_t object)
{
	if (target_u64(search->memory, object + search->offsets->function_code) != search->code)
		return 0;
	return target_u64(search->memory, object + search->offsets->function_qualname);
}

/* Bound methods, class methods, static methods and properties all begin with their function. */
static uint64_t qualname_of_callable(const struct function_search *search, uint64_t object)
{
	uint64_t first_member = object + search->offsets->object_type + WORD;
	uint64_t qualname = qualname_of_function(search, object);

	return qualname ? qualname :
			  qualname_of_function(search, target_u64(search->memory, first_member));
}

static uint64_t search_array(const struct function_search *search, uint64_t first, uint64_t count,
			     uint64_t stride)
{
	uint64_t qualname = 0;

	for (uint64_t i = 0; i < count && !qualname; i++)
		qualname = qualname_of_callable(search,
						target_u64(search->memory, first + i * stride));
	return qualname;
}

static uint64_t search_dict(const struct function_search *search, uint64_t dict)
{
	uint64_t keys = target_u64(search->memory, dict + search->offsets->dict_keys);
	uint64_t size = target_u64(search->memory, keys + KEYS_SIZE);
	uint64_t count = target_u64(search->memory, keys + KEYS_ENTRY_COUNT);
	uint64_t entries = keys + KEYS_INDICES + size * (size <= UINT8_MAX ? 1 : 2);

	return count > MAX_ATTRIBUTES ?
		       0 :
		       search_array(search, entries + ENTRY_VALUE, count, ENTRY_SIZE);
}

static uint64_t search_class(const struct function_search *search, uint64_t type)
{
	const struct python_function_offsets *offsets = search->offsets;
	uint64_t bases = target_u64(search->memory, type + offsets->type_mro);
	uint64_t count = target_u64(search->memory, bases + offsets->tuple_size);
	uint64_t qualname = 0;

	for (uint64_t i = 0; count <= MAX_BASES && i < count && !qualname; i++) {
		uint64_t base = target_u64(search->memory, bases + offsets->tuple_items + i * WORD);

		qualname =
			search_dict(search, target_u64(search->memory, base + offsets->type_dict));
	}
	return qualname;
}

/* A function that Python code has called is still on the value stack of the caller. */
static uint64_t search_caller(const struct function_search *search,
			      const struct python_offsets *offsets, uint64_t frame)
{
	struct target_memory *memory = search->memory;
	uint64_t caller = target_u64(memory, frame + offsets->frame_previous);
	uint64_t code = target_u64(memory, caller + offsets->frame_code);
	uint32_t count = target_u32(memory, code + search->offsets->code_stack_size);

	return search_array(search, target_u64(memory, caller + search->offsets->frame_value_stack),
			    count < MAX_STACK_SLOTS ? count : MAX_STACK_SLOTS, WORD);
}

uint64_t python_find_qualname(struct python *python, uint64_t frame, uint64_t code)
{
	const struct python_function_offsets *offsets = &python->layout.functions;
	struct target_memory *memory = python->runtime.memory;
	struct function_search search = { memory, offsets, code };
	uint64_t generator = target_u64(memory, frame + offsets->frame_generator);
	uint64_t self = target_u64(memory, frame + offsets->frame_locals);
	uint64_t qualname = generator ?
				    target_u64(memory, generator + offsets->generator_qualname) :
				    search_caller(&search, &python->layout.offsets, frame);

	/* C code calls methods such as __init__. Their first argument leads to their class. */
	if (!qualname)
		qualname = search_class(&search, target_u64(memory, self + offsets->object_type));
	if (!qualname)
		qualname = search_class(&search, self);
	memory->failed = false;
	return qualname;
}
