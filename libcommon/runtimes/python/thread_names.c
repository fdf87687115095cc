/* The names that the module `threading` has for threads. */
#include "runtimes/python/objects.h"

/* threading._active maps a pthread_t to its Thread. Such an integer is its own hash. */
static void name_threads_of(struct python *python, uint64_t interpreter, const struct table *names)
{
	uint64_t active = python_module_variable(python, interpreter, "threading", "_active");
	struct python_items items = python_dict_items(python, active);

	for (struct python_item item; active && python_next_item(&items, &item);) {
		int32_t tids[TID_CANDIDATES] = { 0 };

		pthread_read_tids(&python->runtime, item.hash, tids);
		for (size_t i = 0; i < TID_CANDIDATES; i++) {
			struct buffer *name = table_get(names, (uint32_t)tids[i]);

			if (name && !name->size)
				python_append_string(python,
						     python_attribute(python, item.value, "_name"),
						     name);
		}
	}
}

void python_name_threads(struct runtime *runtime, const struct table *names)
{
	struct python *python = CONTAINER_OF(runtime, struct python, runtime);
	const struct python_offsets *offsets = &python->layout.offsets;
	uint64_t interpreter =
		target_u64(runtime->memory, python->state + offsets->runtime_interpreters);

	for (size_t i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
		name_threads_of(python, interpreter, names);
		interpreter = target_u64(runtime->memory, interpreter + offsets->interpreter_next);
	}
}
