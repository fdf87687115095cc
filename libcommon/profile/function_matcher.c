#include "profile/function_matcher.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/stable_name.h"

/* A function of one build. Equal texts have equal pointers. */
struct match_candidate {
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

void function_matcher_deinit(struct function_matcher *matcher)
{
	dictionary_deinit(&matcher->stable_names);
	catalog_deinit(&matcher->texts);
	dictionary_deinit(&matcher->indexes);
	dictionary_deinit(&matcher->distinctions);
	dictionary_deinit(&matcher->libraries);
	free(matcher->candidates.items);
	buffer_deinit(&matcher->text);
}

/* Each run of a gate has the same names, and making one stable is slow. */
static const char *stable_name_of(struct function_matcher *matcher, const char *name)
{
	union dictionary_value *known = dictionary_at_text(&matcher->stable_names, name);

	if (!known->constant) {
		matcher->text.size = 0;
		stable_name_add(&matcher->text, name);
		known->constant = catalog_text(&matcher->texts, buffer_text(&matcher->text));
	}
	return known->constant;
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

/* A name that two libraries of one build have is told apart by library, whoever calls it. */
static void note_library(struct function_matcher *matcher, const struct match_candidate *candidate)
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
	const char *name = stable_name_of(matcher, function->plain_name);
	struct distinction *widest =
		DICTIONARY_RECORD(&matcher->distinctions, struct distinction, (uintptr_t)name);
	const struct match_candidate candidate = {
		.plain_name = name,
		.library = library_of(matcher, function),
		.file = catalog_text(&matcher->texts, function->file),
		.start_line = function->start_line,
		.is_base = is_base,
		.distinction = widest,
	};
	size_t index =
		DICTIONARY_INDEX(&matcher->indexes, (uintptr_t)name, (uintptr_t)candidate.library,
				 (uintptr_t)candidate.file, candidate.start_line, is_base);

	widest->file_depth = MAX(widest->file_depth, function->distinction.file_depth);
	widest->by_line |= function->distinction.by_line;
	if (index == matcher->candidates.count) {
		*PUSH(&matcher->candidates) = candidate;
		note_library(matcher, &candidate);
	}
	return index;
}

/* `line` is 0 to leave it out. */
static const char *spell(struct function_matcher *matcher, const struct match_candidate *candidate,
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
	return shared == in_place && base->count == new->count ? MATCH_BY_RANK : MATCH_NONE;
}

/* The candidates read alike so far, and are sorted by their lines. */
static void match_lines(struct function_matcher *matcher, struct match_candidate **group,
			size_t count)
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
	const struct match_candidate *first = *(struct match_candidate *const *)left;
	const struct match_candidate *second = *(struct match_candidate *const *)right;

	return strcmp(first->name, second->name) ?:
		       compare_lines(&first->start_line, &second->start_line);
}

static void name_candidates(struct function_matcher *matcher)
{
	AUTO_FREE struct match_candidate **sorted =
		memory_allocate(matcher->candidates.count, sizeof(*sorted));
	size_t count = 0;

	for (size_t i = 0; i < matcher->candidates.count; i++) {
		struct match_candidate *candidate = &matcher->candidates.items[i];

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

static void rename_functions(struct function_matcher *matcher, struct profile *profile,
			     bool is_base)
{
	for (size_t i = 0; i < profile->functions.count; i++) {
		struct function *function = profile->functions.items[i];
		size_t number = function_matcher_add(matcher, function, is_base);

		function->shown_name = function->name =
			profile_text(profile, function_matcher_name(matcher, number));
		function->shown_plain_name = function->plain_name =
			profile_text(profile, function_matcher_plain_name(matcher, number));
	}
}

void profile_match_functions(struct profile *profile, struct profile *base)
{
	SCOPED(function_matcher) matcher = { 0 };

	for (size_t i = 0; i < base->functions.count; i++)
		function_matcher_add(&matcher, base->functions.items[i], true);
	for (size_t i = 0; i < profile->functions.count; i++)
		function_matcher_add(&matcher, profile->functions.items[i], false);
	rename_functions(&matcher, base, true);
	rename_functions(&matcher, profile, false);
}
