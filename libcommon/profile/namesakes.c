#include "profile/namesakes.h"

#include <inttypes.h>

#include "base/dictionary.h"

/* Where a function lies, in a word: its module, or else its script. Empty if that is unknown. */
static const char *home_name(const struct function *function)
{
	if (function->module)
		return module_name(function->module);
	return function->file ? text_basename(function->file) : "";
}

/* Two executables are never in one process, so the names of their threads tell them apart. */
static bool differ_in_module(const struct function *first, const struct function *second)
{
	if (!first->module || !second->module)
		return first->module != second->module && *home_name(first) && *home_name(second);
	return (module_is_shared_library(first->module) ||
		module_is_shared_library(second->module)) &&
	       strcmp(module_name(first->module), module_name(second->module)) != 0;
}

static void note_call(struct dictionary *callees, struct namesake *functions,
		      const struct function *caller, const struct function *callee)
{
	union dictionary_value *first =
		DICTIONARY_AT(callees, caller->index, (uintptr_t)callee->plain_name);
	struct function *function = functions[callee->index].function;

	if (!first->pointer)
		first->pointer = function;
	else if (differ_in_module(first->pointer, function))
		((struct function *)first->pointer)->distinction.by_module =
			function->distinction.by_module = true;
}

/* Marks the namesakes in different modules that have a caller in common. */
static void distinguish_by_module(const struct profile *profile, struct namesake *functions)
{
	SCOPED(table) uses = { 0 };
	SCOPED(dictionary) callees = { 0 };

	for (size_t i = 0; i < profile->functions.count; i++) {
		uintptr_t name = (uintptr_t)functions[i].function->plain_name;

		table_put_number(&uses, name, table_get_number(&uses, name) + 1);
	}
	for (size_t i = 0; uses.count < profile->functions.count && i < profile->calls.count; i++) {
		const struct call *call = profile->calls.items[i];
		const struct function *callee =
			call->location->functions[call->location->function_count - 1];

		if (call->caller && callee->plain_name[0] != '[' &&
		    table_get_number(&uses, (uintptr_t)callee->plain_name) > 1)
			note_call(&callees, functions, call->caller->location->functions[0],
				  callee);
	}
}

/* Compares two paths from their ends. `*depth` becomes the component, from 1, that decides. */
static int compare_tails(const char *first, const char *second, unsigned *depth)
{
	size_t left = strlen(first), right = strlen(second);

	for (*depth = 1; left && right && first[left - 1] == second[right - 1]; left--, right--)
		*depth += first[left - 1] == '/';
	/* "a/x.py" and "/b/a/x.py" part only in the component before. */
	if (!left != !right && (left ? first[left - 1] : second[right - 1]) == '/')
		++*depth;
	return (left ? (uint8_t)first[left - 1] : 0) - (right ? (uint8_t)second[right - 1] : 0);
}

static int compare_namesakes(const void *left, const void *right)
{
	const struct namesake *first = left, *second = right;
	unsigned depth;

	return COMPARE((uintptr_t)first->family, (uintptr_t)second->family) ?:
		       compare_tails(first->function->file ?: "", second->function->file ?: "",
				     &depth);
}

static unsigned depth_against(const struct function *function, const struct namesake *other)
{
	unsigned depth;

	compare_tails(function->file, other->function->file ?: "", &depth);
	return depth;
}

/* The family is sorted by the ends of its paths, so only a path's neighbours need comparing. */
static void distinguish_by_file(struct namesake *family, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct function *function = family[first].function;

		while (end < count && family[end].function->file == function->file)
			end++;
		if (!function->file)
			continue;
		unsigned before = first > 0 ? depth_against(function, &family[first - 1]) : 1;
		unsigned after = end < count ? depth_against(function, &family[end]) : 1;

		for (size_t i = first; i < end; i++) {
			family[i].function->distinction.file_depth = MAX(before, after);
			family[i].function->distinction.by_line = end - first > 1;
		}
	}
}

static void add_distinction(struct buffer *text, const struct namesake *namesake, bool is_alone)
{
	const struct function *function = namesake->function;
	struct distinction distinction = function->distinction;

	if (distinction.by_module && (function->module || !distinction.file_depth))
		buffer_printf(text, "%s%s", home_name(function),
			      distinction.file_depth ? ", " : "");
	if (distinction.file_depth)
		buffer_add_text(text, path_tail(function->file, distinction.file_depth));
	if (distinction.by_line && function->start_line)
		buffer_printf(text, ":%" PRIu32, function->start_line);
	if (is_alone || function->file)
		return;
	if (namesake->address)
		buffer_printf(text, "%s+0x%" PRIx64, text->size ? "" : home_name(function),
			      namesake->address);
	else if (function->start_line)
		buffer_printf(text, "%sline %" PRIu32, text->size ? ", " : "",
			      function->start_line);
}

static void name_function(const struct namesake *namesake, bool is_alone, struct arena *arena)
{
	struct function *function = namesake->function;
	SCOPED(buffer) distinction = { 0 };

	add_distinction(&distinction, namesake, is_alone);
	function->name = function->plain_name;
	if (distinction.size > 0)
		function->name = arena_format(arena, "%s (%s)", function->plain_name,
					      buffer_text(&distinction));
	function->shown_name = function->name;
	function->shown_plain_name = function->plain_name;
}

void namesakes_distinguish(struct profile *profile, struct namesake *functions)
{
	size_t count = profile->functions.count;

	distinguish_by_module(profile, functions);
	SORT(functions, count, compare_namesakes);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && functions[end].family == functions[first].family)
			end++;
		if (end - first > 1)
			distinguish_by_file(functions + first, end - first);
		for (size_t i = first; i < end; i++)
			name_function(&functions[i], end - first == 1, &profile->function_arena);
	}
}
