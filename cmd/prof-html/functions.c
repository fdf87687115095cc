#include "functions.h"

#include <stdlib.h>

static size_t add_function(struct page_functions *functions, const struct function *function)
{
	struct buffer *key = &functions->key;

	key->size = 0;
	buffer_add(key, function->name, strlen(function->name) + 1);
	if (function->module && !functions->by_name_alone)
		buffer_add_text(key, function->module->path);

	size_t index = dictionary_index(&functions->indexes, key->bytes, key->size);
	if (index == functions->list.count)
		*PUSH(&functions->list) = (struct page_function){ function, true };
	return index;
}

void page_functions_init(struct page_functions *functions, bool is_comparison)
{
	*functions = (struct page_functions){ .by_name_alone = is_comparison };
	add_function(functions, &unknown_function);
	json_list_name(&functions->files, NULL);
}

void page_functions_deinit(struct page_functions *functions)
{
	free(functions->list.items);
	dictionary_deinit(&functions->indexes);
	buffer_deinit(&functions->key);
	json_list_deinit(&functions->files);
}

size_t page_functions_add(struct page_functions *functions, const struct location *location,
			  size_t depth)
{
	size_t index = add_function(functions, location->functions[depth]);

	functions->list.items[index].always_inlined &=
		frame_function_is_inlined(location->frame, depth);
	return index;
}

ptrdiff_t page_functions_find(const struct page_functions *functions, const char *name)
{
	const union dictionary_value *known =
		dictionary_find(&functions->indexes, name, strlen(name) + 1);

	return known ? (ptrdiff_t)known->number - 1 : -1;
}

/* One of the colours of browser/theme.css. */
static const char *kind_of(const struct page_function *function)
{
	enum frame_kind kind = function->function->kind;

	if (kind == FRAME_NATIVE)
		return function->always_inlined ? "inlined" : "user";
	return strcmp(function->function->name, MARKER_KERNEL) ? frame_kind_name(kind) : "kernel";
}

void add_functions(struct buffer *json, struct page_functions *functions)
{
	SCOPED(json_list) modules = { 0 };

	json_open(json_new_line(json), "functions", '[');
	for (size_t i = 0; i < functions->list.count; i++) {
		const struct function *function = functions->list.items[i].function;
		const struct module *module = function->module;

		json_open(json, NULL, '[');
		json_add_text(json, NULL, kind_of(&functions->list.items[i]));
		json_add_count(json, NULL, json_list_name(&modules, module ? module->path : NULL));
		json_add_count(json, NULL, json_list_name(&functions->files, function->file));
		json_add_name(json, NULL, function->name);
		if (strcmp(function->shown_name, function->name) != 0)
			json_add_name(json, NULL, function->shown_name);
		json_close(json, "]");
	}
	json_close(json, "]");
	json_add_array(json_new_line(json), "modules", &modules.members);
	json_add_array(json_new_line(json), "files", &functions->files.members);
}
