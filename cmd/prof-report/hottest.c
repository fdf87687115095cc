#include "hottest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/cli.h"
#include "base/quantity.h"
#include "blame.h"
#include "profile/short_names.h"
#include "profile/title.h"
#include "stream/memory_events.h"

enum { SHOWN_FUNCTIONS = 5, SHOWN_OTHERS = 3, SHOWN_PARTS = 3, SHOWN_PROGRAMS = 4, NAME_SIZE = 60 };

#define LEAST_SHARE 0.01 /* of the whole, for a function to be listed */
#define LEAST_PART 0.05	 /* of its function, for an activity to be listed */

struct program {
	const char *path;
	uint64_t weight;
};

static void add_name(struct buffer *text, const char *name)
{
	size_t start = text->size;

	buffer_add_text(text, name);
	title_cut(text, start, NAME_SIZE);
}

static void add_activity(struct buffer *text, const struct blame *blame,
			 const struct activity *activity)
{
	const struct function *callee = activity->callee;
	bool in_kernel =
		callee && (callee->kind == FRAME_KERNEL || !strcmp(callee->name, MARKER_KERNEL));

	if (activity->state == STATE_RUNNABLE) {
		buffer_add_text(text,
				blame->is_of_tasks ? "ready but not run" : "waiting for a CPU");
	} else if (!callee || in_kernel) {
		buffer_add_text(text, activity->state == STATE_BLOCKED ? "waiting" :
				      in_kernel			       ? "in the kernel" :
									 "in itself");
	} else {
		buffer_add_text(text, activity->state == STATE_BLOCKED ? "waiting in " : "in ");
		add_name(text, callee->shown_name);
	}
}

static void announce_activities(const struct blame *blame, const struct culprit *culprit)
{
	const struct activity *activities = culprit->activities.items;
	SCOPED(buffer) text = { 0 };
	size_t count = 1;

	while (count < MIN(culprit->activities.count, SHOWN_PARTS) &&
	       (double)activities[count].weight >= LEAST_PART * (double)culprit->weight)
		count++;
	if (count == 1 && !activities[0].callee && !activities[0].state)
		return;
	for (size_t i = 0; i < count; i++) {
		buffer_printf(&text, "%s%.0f%% ", i ? ", " : "",
			      100 * (double)activities[i].weight / (double)culprit->weight);
		add_activity(&text, blame, &activities[i]);
	}
	cli_notice("%20s%s", "", buffer_text(&text));
}

static void add_culprit(struct buffer *text, const struct culprit *culprit)
{
	const struct function *function = culprit->function;
	const struct symbol *line = &culprit->hottest_line;

	if (!function) {
		buffer_add_text(text, UNKNOWN_NAME);
		return;
	}
	add_name(text, culprit->is_nameless ? "code without symbols" :
		       line->file	    ? function->shown_plain_name :
					      function->shown_name);
	if (line->file) {
		buffer_printf(text, "  at %s",
			      path_tail(line->file, MAX(function->distinction.file_depth, 1)));
		if (line->line)
			buffer_printf(text, ":%" PRIu32, line->line);
	}
	if (function->module &&
	    (!line->file || !culprit->is_own || function->distinction.by_module))
		buffer_printf(text, "  in %s", module_name(function->module));
}

static void announce_culprit(const struct blame *blame, const struct culprit *culprit)
{
	SCOPED(buffer) share = { 0 };
	SCOPED(buffer) amount = { 0 };
	SCOPED(buffer) text = { 0 };

	quantity_add_share(&share, (double)culprit->weight, (double)blame->weight);
	quantity_add_weight(&amount, (double)culprit->weight, blame->profile->header.unit);
	add_culprit(&text, culprit);
	cli_notice("%6s %9s  %s", buffer_text(&share), buffer_text(&amount), buffer_text(&text));
	announce_activities(blame, culprit);
}

/* The heaviest of all is shown however small it is. Returns how many were shown. */
static size_t announce_culprits(const struct blame *blame, bool own, size_t limit,
				const char *heading)
{
	size_t shown = 0;

	for (size_t i = 0; i < blame->culprits.count && shown < limit; i++) {
		const struct culprit *culprit = blame->culprits.items[i];

		if (i > 0 && (double)culprit->weight < LEAST_SHARE * (double)blame->weight)
			break;
		if (culprit->is_own != own)
			continue;
		if (shown++ == 0)
			cli_notice("%s", heading);
		announce_culprit(blame, culprit);
	}
	return shown;
}

static int compare_programs(const void *left, const void *right)
{
	const struct program *first = left, *second = right;

	return COMPARE(second->weight, first->weight) ?: strcmp(first->path, second->path);
}

/* Waits are left out, or every shell and make would outweigh the compilers that they wait for. */
static void announce_programs(const struct profile *profile)
{
	LIST_OF(struct program) programs = { 0 };
	SCOPED(table) indexes = { 0 }; /* the profile holds each path once */
	SCOPED(buffer) text = { 0 };
	uint64_t whole = 0;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		const char *path = stack->process->program;

		if (!path || stack->state >= STATE_RUNNABLE)
			continue;
		size_t index = table_index(&indexes, (uintptr_t)path);

		if (index >= programs.count)
			*PUSH(&programs) = (struct program){ path, 0 };
		programs.items[index].weight += stack->weight;
		whole += stack->weight;
	}
	if (programs.count > 1) {
		SORT_LIST(&programs, compare_programs);
		for (size_t i = 0; i < MIN(programs.count, SHOWN_PROGRAMS); i++) {
			buffer_printf(&text, "%s%s ", i ? ", " : "",
				      text_basename(programs.items[i].path));
			quantity_add_share(&text, (double)programs.items[i].weight, (double)whole);
		}
		cli_notice("the %s programs: %s",
			   memory_event_of(&profile->header) ? "largest" : "busiest",
			   buffer_text(&text));
	}
	free(programs.items);
}

static void announce_idle(const struct blame *blame)
{
	size_t count = blame->idle_count;
	SCOPED(buffer) amount = { 0 };

	if (count == 0)
		return;
	quantity_add_weight(&amount, (double)blame->idle_weight, blame->profile->header.unit);
	cli_notice("that leaves out %s of waiting by %zu idle %s%s", buffer_text(&amount), count,
		   blame->is_of_tasks ? "task" : "thread", count == 1 ? "" : "s");
}

static void announce_blame(const struct blame *blame, const char *own_heading,
			   const char *other_heading)
{
	size_t shown = announce_culprits(blame, true, SHOWN_FUNCTIONS, own_heading);

	announce_culprits(blame, false, shown ? SHOWN_OTHERS : SHOWN_FUNCTIONS, other_heading);
	announce_idle(blame);
}

void announce_hottest(struct profile *profile, const struct own_code *own)
{
	const struct memory_event *memory = memory_event_of(&profile->header);
	AUTO_FREE char *functions =
		memory ? text_format("functions with the most bytes %s", memory->words) :
			 text_copy("hottest functions");
	AUTO_FREE char *own_heading =
		text_format("the program's own %s, with the libraries that they call:", functions);
	AUTO_FREE char *other_heading =
		text_format("the %s in stacks without the program's own code:", functions);
	SCOPED(blame) of_tasks;
	SCOPED(blame) of_threads;

	profile_shorten_names(profile, NULL);
	blame_init(&of_tasks, profile, own, true);
	blame_init(&of_threads, profile, own, false);
	announce_programs(profile);
	announce_blame(&of_tasks, "the program's own functions in which its tasks wait:",
		       "where tasks wait without the program's own code:");
	announce_blame(&of_threads, own_heading, other_heading);
}
