#include "functions.h"

#include <stdlib.h>

#include "profile/short_names.h"

void page_functions_init(struct page_functions *functions, bool comparing)
{
	static const struct frame unknown = { .name = "[unknown]", .kind = FRAME_MARKER };

	*functions = (struct page_functions){ 0 };
	if (comparing)
		functions->stable_names = stable_names_create();
	page_functions_add(functions, &unknown, 0);
	json_list_name(&functions->files, NULL);
}

void page_functions_deinit(struct page_functions *functions)
{
	free(functions->list.items);
	stable_names_destroy(functions->stable_names);
	dictionary_deinit(&functions->numbers);
	buffer_deinit(&functions->key);
	json_list_deinit(&functions->files);
}

size_t page_functions_add(struct page_functions *functions, const struct frame *frame, size_t depth)
{
	const char *name = frame_function(frame, depth).function;
	const char *module = frame->module ? frame->module->path : NULL;

	if (functions->stable_names) {
		name = stable_name(functions->stable_names, name);
		module = NULL;
	}

	functions->key.size = 0;
	buffer_add(&functions->key, name, strlen(name) + 1);
	buffer_add_text(&functions->key, module ?: "");

	union dictionary_value *known =
		dictionary_at(&functions->numbers, functions->key.bytes, functions->key.size);
	if (!known->number) {
		*PUSH(&functions->list) =
			(struct page_function){ name, frame->module, frame->kind, true };
		known->number = functions->list.count;
	}
	functions->list.items[known->number - 1].always_inlined &=
		frame_function_is_inlined(frame, depth);
	return known->number - 1;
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
	if (function->kind == FRAME_NATIVE)
		return function->always_inlined ? "inlined" : "user";
	return strcmp(function->name, MARKER_KERNEL) ? frame_kind_name(function->kind) : "kernel";
}

void add_functions(struct buffer *json, const struct page_functions *functions)
{
	AUTO(short_names) short_names = short_names_create();
	SCOPED(json_list) modules = { 0 };

	for (size_t i = 0; i < functions->list.count; i++)
		short_names_add(short_names, functions->list.items[i].name);
	buffer_add_text(json, ",\n\"functions\":[");
	for (size_t i = 0; i < functions->list.count; i++) {
		const struct page_function *function = &functions->list.items[i];
		const char *shortened = short_name(short_names, function->name);

		buffer_printf(
			json, "%s[\"%s\",%zu", i ? "," : "", kind_of(function),
			json_list_name(&modules, function->module ? function->module->path : NULL));
		json_add_name(json, function->name);
		if (strcmp(shortened, function->name) != 0)
			json_add_name(json, shortened);
		buffer_add_byte(json, ']');
	}
	buffer_add_byte(json, ']');
	json_add_list(json, "modules", &modules);
	json_add_list(json, "files", &functions->files);
}
