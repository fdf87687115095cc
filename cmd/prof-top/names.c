#include "names.h"

#include <stdlib.h>

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void function_names_init(struct function_names *names, const struct profile *profile, bool shorten)
{
	size_t count = profile->functions.count;

	*names =
		(struct function_names){ .sorted = memory_allocate(count, sizeof(*names->sorted)) };
	if (shorten)
		names->shortened = short_names_of_profile(profile);
	for (size_t i = 0; i < count; i++)
		names->sorted[i] = function_name_shown(names, profile->functions.items[i]->name);
	SORT(names->sorted, count, compare_names);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || strcmp(names->sorted[i], names->sorted[names->count - 1]) != 0)
			names->sorted[names->count++] = names->sorted[i];
}

void function_names_deinit(struct function_names *names)
{
	short_names_destroy(names->shortened);
	free(names->sorted);
}

const char *function_name_shown(const struct function_names *names, const char *name)
{
	return name ? short_name(names->shortened, name) : NULL;
}

char *function_name_plain(const struct function_names *names, const struct function *function)
{
	const char *distinction = function->name + strlen(function->plain_name);
	char *name = text_copy(function_name_shown(names, function->name));
	char *end = *distinction ? strstr(name, distinction) : NULL;

	if (end)
		*end = '\0';
	return name;
}

bool function_name_matches(const struct function_names *names, const struct function *function,
			   const struct pattern *pattern)
{
	AUTO_FREE char *plain = function_name_plain(names, function);

	return pattern_matches(pattern, function->plain_name) || pattern_matches(pattern, plain) ||
	       pattern_matches(pattern, function->name) ||
	       pattern_matches(pattern, function_name_shown(names, function->name));
}

/* Where the last "::" outside all brackets ends, or 0. */
static size_t last_scope_end(const char *name)
{
	size_t end = 0;
	int depth = 0;

	for (size_t i = 0; name[i]; i++) {
		depth += (name[i] == '<' || name[i] == '(') - (name[i] == '>' || name[i] == ')');
		if (depth == 0 && name[i] == ':' && name[i + 1] == ':')
			end = i + 2;
	}
	return end;
}

size_t function_name_focus(const struct function_names *names, const char *shown)
{
	const char **found =
		bsearch(&shown, names->sorted, names->count, sizeof(*names->sorted), compare_names);
	size_t focus = last_scope_end(shown);

	if (found && found > names->sorted)
		focus = MAX(focus, common_prefix_length(shown, found[-1]));
	if (found && found + 1 < names->sorted + names->count)
		focus = MAX(focus, common_prefix_length(shown, found[1]));
	return focus;
}
