#include "functions.h"

#include <stdlib.h>

#include "profile/short_names.h"

static size_t add_function(struct page_functions *functions, const char *name,
			   const struct function *function)
{
	functions->key.size = 0;
	buffer_add(&functions->key, name, strlen(name) + 1);
	if (function->module && !functions->matcher)
		buffer_add_text(&functions->key, function->module->path);

	union dictionary_value *known =
		dictionary_at(&functions->numbers, functions->key.bytes, functions->key.size);
	if (!known->number) {
		*PUSH(&functions->list) = (struct page_function){ name, function, true };
		known->number = functions->list.count;
	}
	return known->number - 1;
}

void page_functions_init(struct page_functions *functions, const struct profile *profile,
			 const struct profile *base)
{
	static const struct function unknown = { .name = "[unknown]", .kind = FRAME_MARKER };

	*functions =
		(struct page_functions){ .matcher = function_matcher_of_profiles(base, profile) };
	add_function(functions, unknown.name, &unknown);
	json_list_name(&functions->files, NULL);
}

void page_functions_deinit(struct page_functions *functions)
{
	free(functions->list.items);
	function_matcher_destroy(functions->matcher);
	dictionary_deinit(&functions->numbers);
	buffer_deinit(&functions->key);
	json_list_deinit(&functions->files);
}

size_t page_functions_add(struct page_functions *functions, const struct location *location,
			  size_t depth, bool is_base)
{
	const struct function *function = location->functions[depth];
	size_t index = add_function(functions, matched_name(functions->matcher, function, is_base),
				    function);

	functions->list.items[index].always_inlined &=
		frame_function_is_inlined(location->frame, depth);
	return index;
}

ptrdiff_t page_functions_find(const struct page_functions *functions, const char *name)
{
	const union dictionary_value *known =
		dictionary_find(&functions->numbers, name, strlen(name) + 1);

	return known ? (ptrdiff_t)known->number - 1 : -1;
}

/* One of the colours of browser/theme.css. */
static const char *kind_of(const struct page_function *function)
{
	enum frame_kind kind = function->function->kind;

	if (kind == FRAME_NATIVE)
		return function->always_inlined ? "inlined" : "user";
	return strcmp(function->name, MARKER_KERNEL) ? frame_kind_name(kind) : "kernel";
}

void add_functions(struct buffer *json, struct page_functions *functions)
{
	AUTO(short_names) short_names = short_names_create();
	SCOPED(json_list) modules = { 0 };

	for (size_t i = 0; i < functions->list.count; i++)
		short_names_add(short_names, functions->list.items[i].name);
	json_open(json_new_line(json), "functions", '[');
	for (size_t i = 0; i < functions->list.count; i++) {
		const struct page_function *function = &functions->list.items[i];
		const char *shortened = short_name(short_names, function->name);
		const struct module *module = function->function->module;

		json_open(json, NULL, '[');
		json_add_text(json, NULL, kind_of(function));
		json_add_count(json, NULL, json_list_name(&modules, module ? module->path : NULL));
		json_add_count(json, NULL,
			       json_list_name(&functions->files, function->function->file));
		json_add_name(json, NULL, function->name);
		if (strcmp(shortened, function->name) != 0)
			json_add_name(json, NULL, shortened);
		json_close(json, "]");
	}
	json_close(json, "]");
	json_add_array(json_new_line(json), "modules", &modules.members);
	json_add_array(json_new_line(json), "files", &functions->files.members);
}
