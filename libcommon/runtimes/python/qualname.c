/*
 * Before 3.11 only a function knows its qualified name, and a frame does not point to its function.
 * So we look where the function is likely to be, and know it by its pointer to the frame's code.
 */
#include "runtimes/python/objects.h"

enum { MAX_STACK_SLOTS = 64, MAX_BASES = 32, MAX_ATTRIBUTES = 1024, WORD = 8 };

struct function_search {
	struct python *python;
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
	uint64_t first_member = object + search->python->layout.objects.object_type + WORD;
	uint64_t qualname = qualname_of_function(search, object);

	return qualname ? qualname :
			  qualname_of_function(search, target_u64(search->memory, first_member));
}

static uint64_t search_array(const struct function_search *search, uint64_t first, uint64_t count)
{
	uint64_t qualname = 0;

	for (uint64_t i = 0; i < count && !qualname; i++)
		qualname =
			qualname_of_callable(search, target_u64(search->memory, first + i * WORD));
	return qualname;
}

static uint64_t search_dict(const struct function_search *search, uint64_t dict)
{
	struct python_items items = python_dict_items(search->python, dict);
	uint64_t qualname = 0;

	if (items.left > MAX_ATTRIBUTES)
		return 0;
	for (struct python_item item; !qualname && python_next_item(&items, &item);)
		qualname = qualname_of_callable(search, item.value);
	return qualname;
}

static uint64_t search_class(const struct function_search *search, uint64_t type)
{
	const struct python_function_offsets *offsets = search->offsets;
	const struct python_object_offsets *objects = &search->python->layout.objects;
	uint64_t bases = target_u64(search->memory, type + offsets->type_mro);
	uint64_t count = target_u64(search->memory, bases + objects->sequence_size);
	uint64_t qualname = 0;

	for (uint64_t i = 0; count <= MAX_BASES && i < count && !qualname; i++) {
		uint64_t base = target_u64(search->memory, bases + objects->tuple_items + i * WORD);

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
			    count < MAX_STACK_SLOTS ? count : MAX_STACK_SLOTS);
}

uint64_t python_find_qualname(struct python *python, uint64_t frame, uint64_t code)
{
	const struct python_function_offsets *offsets = &python->layout.functions;
	struct target_memory *memory = python->runtime.memory;
	struct function_search search = { python, memory, offsets, code };
	uint64_t generator = target_u64(memory, frame + offsets->frame_generator);
	uint64_t self = target_u64(memory, frame + python->layout.offsets.frame_locals);
	uint64_t qualname = generator ?
				    target_u64(memory, generator + offsets->generator_qualname) :
				    search_caller(&search, &python->layout.offsets, frame);

	/* C code calls methods such as __init__. Their first argument leads to their class. */
	if (!qualname)
		qualname = search_class(
			&search, target_u64(memory, self + python->layout.objects.object_type));
	if (!qualname)
		qualname = search_class(&search, self);
	memory->failed = false;
	return qualname;
}
