#include "view.h"

#include <stdlib.h>

#include "profile/short_names.h"

unsigned top_view_detail(const struct top_options *options)
{
	static const unsigned details[] = {
		[BY_THREAD] = PROFILE_COMM | PROFILE_TID,
		[BY_PROCESS] = PROFILE_PROCESS,
		[BY_STATE] = PROFILE_STATE,
		[BY_SYSCALL] = PROFILE_STATE,
		[BY_LABEL] = 0, /* see profile_create() */
	};

	return details[options->by.grouping] | PROFILE_WAITS |
	       (groups_wakers(options->by) ? PROFILE_STATE : 0);
}

/* Whether the expression matches the name, whole or short, with or without its distinction. */
static bool function_matches(const struct function *function, const struct pattern *pattern)
{
	return pattern_matches(pattern, function->plain_name) ||
	       pattern_matches(pattern, function->shown_plain_name) ||
	       pattern_matches(pattern, function->name) ||
	       pattern_matches(pattern, function->shown_name);
}

static bool matches_pattern(const struct subject *subject, const void *context)
{
	const struct top_view *view = context;

	return function_matches(subject->function, selecting_pattern(view->options));
}

bool top_view_has_match(const struct top_view *view)
{
	for (size_t i = 0; i < view->profile->functions.count; i++)
		if (function_matches(view->profile->functions.items[i],
				     selecting_pattern(view->options)))
			return true;
	return false;
}

void top_view_rank(const struct top_view *view, const struct top_section *section,
		   struct ranking *ranking)
{
	const struct top_options *options = view->options;

	ranking_init(ranking, view->profile, &section->stacks, options->by);
	if (selecting_pattern(options))
		ranking_select(ranking, matches_pattern, view);
	if (options->callers.text || options->source.text)
		ranking_break_down(ranking, options->source.text ? INTO_LINES : INTO_CALLS);
	ranking_sort(ranking, options->ordering);
}

/* The profile holds each set of labels once, and with --by-label a set has only that label. */
static int compare_stacks(const void *left, const void *right)
{
	const struct stack *first = *(const struct stack *const *)left;
	const struct stack *second = *(const struct stack *const *)right;

	return COMPARE((uintptr_t)first->labels, (uintptr_t)second->labels) ?:
									      COMPARE(first, second);
}

static int compare_sections(const void *left, const void *right)
{
	const struct top_section *first = left, *second = right;

	return COMPARE(second->cost.weight, first->cost.weight) ?:
		       compare_texts(first->value, second->value);
}

static void add_sections(struct top_view *view, const char *key)
{
	struct top_section *section = NULL;

	for (size_t i = 0; i < view->profile->stacks.count; i++) {
		const struct stack *stack = view->stacks[i];

		if (!section || (key && stack->labels != view->stacks[i - 1]->labels)) {
			section = PUSH(&view->sections);
			*section = (struct top_section){
				.stacks.items = &view->stacks[i],
				.value = key ? label_set_find(stack->labels, key) : NULL,
			};
		}
		section->stacks.count++;
		cost_add(&section->cost, stack_cost(stack));
	}
	SORT_LIST(&view->sections, compare_sections);
}

void top_view_init(struct top_view *view, struct profile *profile,
		   const struct top_options *options)
{
	size_t count = profile->stacks.count;

	*view = (struct top_view){ profile, options,
				   .stacks = memory_allocate(count, sizeof(*view->stacks)) };
	if (options->short_names)
		profile_shorten_names(profile, NULL);
	for (size_t i = 0; i < count; i++)
		view->stacks[i] = &profile->stacks.items[i];
	if (options->section_key)
		SORT(view->stacks, count, compare_stacks);
	add_sections(view, options->section_key);
}

void top_view_deinit(struct top_view *view)
{
	free(view->sections.items);
	free(view->stacks);
}
