/*
 * Before 3.11 only a function knows its qualified name, and a frame does not point to its function.
 * So we look where the function is likely to be, and know it by its pointer to the frame's code.
 */
#include "runtimes/python/objects.h"

enum { MAX_STACK_SLOTS = 64, MAX_BASES = 32, MAX_ATTRIBUTES = 1024 };

static uint64_t qualname_of_function(struct python *python, uint64_t object, uint64_t code)
{
	if (python_member(python, object, python->layout.function_code) != code)
		return 0;
	return python_member(python, object, python->layout.function_qualname);
}

/* Bound methods, class methods, static methods and properties all begin with their function. */
static uint64_t qualname_of_callable(struct python *python, uint64_t object, uint64_t code)
{
	return qualname_of_function(python, object, code) ?:
		       qualname_of_function(python, python_member(python, object, PYTHON_HEAD_SIZE),
					    code);
}

/* A target may have thousands of frames, each with thousands of attributes in its classes. */
static bool may_search(struct python *python, uint64_t object_count)
{
	if (object_count > python->search_budget)
		return false;
	python->search_budget -= object_count;
	return true;
}

static uint64_t search_dict(struct python *python, uint64_t dict, uint64_t code)
{
	struct python_items items = python_dict_items(python, dict);
	uint64_t qualname = 0;

	if (items.left > MAX_ATTRIBUTES || !may_search(python, items.left))
		return 0;
	for (struct python_item item; !qualname && python_next_item(&items, &item);)
		qualname = qualname_of_callable(python, item.value, code);
	return qualname;
}

static uint64_t search_class(struct python *python, uint64_t type, uint64_t code)
{
	uint64_t bases = python_member(python, type, python->layout.type_mro);
	uint64_t count = python_size(python, bases);
	uint64_t qualname = 0;

	if (count > MAX_BASES || !may_search(python, count))
		return 0;
	for (uint64_t i = 0; i < count && !qualname; i++) {
		uint64_t base = python_tuple_item(python, bases, i);

		qualname = search_dict(python,
				       python_member(python, base, python->layout.type_dict), code);
	}
	return qualname;
}

/* A function that Python code has called is still on the value stack of the caller. */
static uint64_t search_caller(struct python *python, uint64_t frame, uint64_t code)
{
	const struct python_layout *layout = &python->layout;
	uint64_t caller = python_word(python, frame + layout->offsets.frame_previous);
	uint64_t its_code = python_word(python, caller + layout->offsets.frame_code);
	uint32_t count = target_u32(python->runtime.memory, its_code + layout->code_stack_size);
	uint64_t slots = python_word(python, caller + layout->frame_value_stack);
	uint64_t qualname = 0;

	for (uint64_t i = 0; i < MIN(count, MAX_STACK_SLOTS) && !qualname; i++)
		qualname =
			qualname_of_callable(python, python_word(python, slots + i * WORD), code);
	return qualname;
}

uint64_t python_find_qualname(struct python *python, uint64_t frame, uint64_t code)
{
	const struct python_layout *layout = &python->layout;
	uint64_t generator = python_word(python, frame + layout->frame_generator);
	uint64_t self = python_word(python, frame + layout->offsets.frame_locals);
	uint64_t qualname = generator ?
				    python_word(python, generator + layout->generator_qualname) :
				    search_caller(python, frame, code);

	/* C code calls methods such as __init__. Their first argument leads to their class. */
	if (!qualname)
		qualname = search_class(python, python_member(python, self, layout->object_type),
					code);
	if (!qualname)
		qualname = search_class(python, self, code);
	python->runtime.memory->failed = false;
	return qualname;
}
