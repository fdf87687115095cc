#include "profile/function_matcher.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/dictionary.h"
#include "profile/profile.h"
#include "profile/stable_name.h"
#include "stream/catalog.h"

/* A function of one build. Equal texts have equal pointers. */
struct candidate {
	const char *plain_name;
	const char *library; /* NULL in an executable, whose name may differ between the builds */
	const char *file;
	uint32_t start_line;
	bool is_base;
	struct distinction *distinction; /* the most that any function of this name has needed */
	const char *name;
};

struct line_list {
	uint32_t *items;
	size_t count;
	size_t capacity;
};

struct function_matcher {
	struct stable_names *stable_names;
	struct catalog texts;
	struct dictionary numbers;	/* plus one */
	struct dictionary distinctions; /* by the plain name */
	struct dictionary libraries;	/* the first of each plain name in each build */
	LIST_OF(struct candidate) candidates;
	size_t named_count;
	struct buffer text;
};

struct function_matcher *function_matcher_create(void)
{
	struct function_matcher *matcher = memory_allocate(1, sizeof(*matcher));

	matcher->stable_names = stable_names_create();
	return matcher;
}

void function_matcher_destroy(struct function_matcher *matcher)
{
	if (!matcher)
		return;
	stable_names_destroy(matcher->stable_names);
	catalog_deinit(&matcher->texts);
	dictionary_deinit(&matcher->numbers);
	dictionary_deinit(&matcher->distinctions);
	dictionary_deinit(&matcher->libraries);
	free(matcher->candidates.items);
	buffer_deinit(&matcher->text);
	free(matcher);
}

/* The name of the function's library, up to any version after ".so". All scripts count as one. */
static const char *library_of(struct function_matcher *matcher, const struct function *function)
{
	if (function->kind == FRAME_SCRIPT)
		return catalog_text(&matcher->texts, "script");
	if (!function->module || !module_is_shared_library(function->module))
		return NULL;

	const char *name = module_name(function->module);
	const char *version = strstr(name, ".so.");
	return catalog_text_from(&matcher->texts, name,
				 version ? (size_t)(version - name) + strlen(".so") : strlen(name));
}

static struct distinction *widen_distinction(struct function_matcher *matcher, const char *name,
					     struct distinction needed)
{
	union dictionary_value *known = DICTIONARY_AT(&matcher->distinctions, (uintptr_t)name);

	if (!known->pointer)
		known->pointer = arena_allocate(&matcher->texts.arena, 1, sizeof(needed));

	struct distinction *widest = known->pointer;
	widest->file_depth = MAX(widest->file_depth, needed.file_depth);
	widest->by_line |= needed.by_line;
	return widest;
}

/* Costs are compared across all callers, so any two namesakes in one build need their libraries. */
static void note_library(struct function_matcher *matcher, const struct candidate *candidate)
{
	union dictionary_value *first = DICTIONARY_AT(
		&matcher->libraries, (uintptr_t)candidate->plain_name, candidate->is_base);
	const char *library = candidate->library ?: candidate->plain_name;

	if (!first->constant)
		first->constant = library;
	if (first->constant != library && !stable_name_is_placeholder(candidate->plain_name))
		candidate->distinction->by_module = true;
}

size_t function_matcher_add(struct function_matcher *matcher, const struct function *function,
			    bool is_base)
{
	const char *name = catalog_text(&matcher->texts,
					stable_name(matcher->stable_names, function->plain_name));
	const struct candidate candidate = {
		.plain_name = name,
		.library = library_of(matcher, function),
		.file = catalog_text(&matcher->texts, function->file),
		.start_line = function->start_line,
		.is_base = is_base,
		.distinction = widen_distinction(matcher, name, function->distinction),
	};
	union dictionary_value *known =
		DICTIONARY_AT(&matcher->numbers, (uintptr_t)name, (uintptr_t)candidate.library,
			      (uintptr_t)candidate.file, candidate.start_line, is_base);

	if (!known->number) {
		*PUSH(&matcher->candidates) = candidate;
		known->number = matcher->candidates.count;
		note_library(matcher, &candidate);
	}
	return known->number - 1;
}

/* `line` is 0 to leave it out. */
static const char *spell(struct function_matcher *matcher, const struct candidate *candidate,
			 uint32_t line)
{
	struct distinction distinction = *candidate->distinction;
	const char *library = distinction.by_module ? candidate->library : NULL;
	const char *file = distinction.file_depth && candidate->file ?
				   path_tail(candidate->file, distinction.file_depth) :
				   NULL;

	if (!library && !file)
		return candidate->plain_name;
	matcher->text.size = 0;
	buffer_printf(&matcher->text, "%s (%s%s%s", candidate->plain_name, library ?: "",
		      library && file ? ", " : "", file ?: "");
	if (file && line)
		buffer_printf(&matcher->text, ":%" PRIu32, line);
	buffer_add_byte(&matcher->text, ')');
	return catalog_text(&matcher->texts, buffer_text(&matcher->text));
}

static int compare_lines(const void *left, const void *right)
{
	uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;

	return COMPARE(first, second);
}

/* The index of `line` in the sorted list, or -1. */
static ptrdiff_t find_line(const struct line_list *lines, uint32_t line)
{
	const uint32_t *found = lines->count ? bsearch(&line, lines->items, lines->count,
						       sizeof(line), compare_lines) :
					       NULL;

	return found ? found - lines->items : -1;
}

enum line_matching { MATCH_BY_LINE, MATCH_BY_RANK, MATCH_NONE };

/*
 * Namesakes in one file match by their lines if none has moved, and by their order if each build
 * has as many. Otherwise some were never sampled, and a wrong match would be a false regression.
 */
static enum line_matching choose_matching(const struct line_list *base, const struct line_list *new)
{
	size_t shared = 0, in_place = 0;

	for (size_t i = 0; i < base->count; i++) {
		ptrdiff_t index = find_line(new, base->items[i]);

		shared += index >= 0;
		in_place += index == (ptrdiff_t)i;
	}
	if (shared == MIN(base->count, new->count))
		return MATCH_BY_LINE;
	return base->count == new->count &&shared == in_place ? MATCH_BY_RANK : MATCH_NONE;
}

/* The candidates read alike so far, and are sorted by their lines. */
static void match_lines(struct function_matcher *matcher, struct candidate **group, size_t count)
{
	struct line_list base = { 0 }, new = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct line_list *lines = group[i]->is_base ? &base : &new;

		if (find_line(lines, group[i]->start_line) < 0)
			*PUSH(lines) = group[i]->start_line;
	}
	enum line_matching matching =
		MAX(base.count, new.count) > 1 ? choose_matching(&base, &new) : MATCH_NONE;

	for (size_t i = 0; matching != MATCH_NONE && i < count; i++) {
		uint32_t line = group[i]->start_line;

		if (matching == MATCH_BY_RANK && group[i]->is_base && new.items)
			line = new.items[find_line(&base, line)];
		group[i]->name = spell(matcher, group[i], line);
	}
	free(base.items);
	free(new.items);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *first = *(struct candidate *const *)left;
	const struct candidate *second = *(struct candidate *const *)right;

	return strcmp(first->name, second->name) ?:
		       compare_lines(&first->start_line, &second->start_line);
}

static void name_candidates(struct function_matcher *matcher)
{
	AUTO_FREE struct candidate **sorted =
		memory_allocate(matcher->candidates.count, sizeof(*sorted));
	size_t count = 0;

	for (size_t i = 0; i < matcher->candidates.count; i++) {
		struct candidate *candidate = &matcher->candidates.items[i];

		candidate->name = spell(matcher, candidate, 0);
		if (candidate->distinction->by_line)
			sorted[count++] = candidate;
	}
	SORT(sorted, count, compare_candidates);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end]->name == sorted[first]->name)
			end++;
		match_lines(matcher, sorted + first, end - first);
	}
	matcher->named_count = matcher->candidates.count;
}

const char *function_matcher_name(struct function_matcher *matcher, size_t number)
{
	if (matcher->named_count < matcher->candidates.count)
		name_candidates(matcher);
	return matcher->candidates.items[number].name;
}

const char *function_matcher_plain_name(const struct function_matcher *matcher, size_t number)
{
	return matcher->candidates.items[number].plain_name;
}

struct function_matcher *function_matcher_of_profiles(const struct profile *base,
						      const struct profile *profile)
{
	if (!base)
		return NULL;

	struct function_matcher *matcher = function_matcher_create();
	for (size_t i = 0; i < base->functions.count; i++)
		function_matcher_add(matcher, base->functions.items[i], true);
	for (size_t i = 0; i < profile->functions.count; i++)
		function_matcher_add(matcher, profile->functions.items[i], false);
	return matcher;
}

const char *matched_name(struct function_matcher *matcher, const struct function *function,
			 bool is_base)
{
	if (!matcher)
		return function->name;
	return function_matcher_name(matcher, function_matcher_add(matcher, function, is_base));
}
