#include "view.h"

#include <stdlib.h>

unsigned top_view_detail(const struct top_options *options)
{
	static const unsigned details[] = {
		[BY_THREAD] = PROFILE_COMM | PROFILE_TID,
		[BY_PROCESS] = PROFILE_PROCESS,
		[BY_STATE] = PROFILE_STATE,
		[BY_SYSCALL] = PROFILE_STATE,
		[BY_LABEL] = 0, /* see profile_keep_label() */
	};

	return details[options->by.grouping];
}

static bool matches_pattern(const struct subject *subject, const void *context)
{
	const struct top_view *view = context;

	return function_name_matches(&view->names, subject->function,
				     selecting_pattern(view->options));
}

static void add_section(struct top_view *view, const struct row *label)
{
	const struct top_options *options = view->options;
	struct top_section *section = PUSH(&view->sections);
	struct ranking *ranking = &section->ranking;

	section->label = label;
	ranking_init(ranking, view->profile, label ? &label->stacks : NULL, options->by);
	if (selecting_pattern(options))
		ranking_select(ranking, matches_pattern, view);
	if (options->callers.text)
		ranking_add_calls(ranking);
	if (options->source.text)
		ranking_add_lines(ranking);
	ranking_sort(ranking, options->ordering);
	if (ranking->rows.count == 0) {
		ranking_deinit(ranking);
		view->sections.count--;
	}
}

void top_view_init(struct top_view *view, const struct profile *profile,
		   const struct top_options *options)
{
	*view = (struct top_view){ .profile = profile, .options = options };
	function_names_init(&view->names, profile, options->short_names);
	if (!options->section_key) {
		add_section(view, NULL);
		return;
	}
	ranking_init(&view->labels, profile, NULL,
		     (struct row_key){ BY_LABEL, options->section_key });
	ranking_sort(&view->labels, SORT_TOTAL);
	for (size_t i = 0; i < view->labels.rows.count; i++)
		add_section(view, view->labels.rows.items[i]);
}

void top_view_deinit(struct top_view *view)
{
	for (size_t i = 0; i < view->sections.count; i++)
		ranking_deinit(&view->sections.items[i].ranking);
	free(view->sections.items);
	ranking_deinit(&view->labels);
	function_names_deinit(&view->names);
}
