#include "gate/run_checks.h"

#include <math.h>

/* Past this share without whole stacks, the functions of a run seem faster than they were. */
#define MAX_HIDDEN_SHARE 0.1

void run_checks_describe(struct run *run, struct gate_result *result, const char *path,
			 const struct packed_run *packed)
{
	const struct run_facts *facts = &packed->facts;
	double whole = (double)packed->profile->totals.weight;
	struct arena *arena = &result->arena;

	run->path = arena_text(arena, path);
	run->lacks_scripts = facts->interpreted > whole / 2;
	run->is_lossy = facts->lost > MAX_HIDDEN_SHARE * whole;
	if (run->is_lossy)
		run->flaw = arena_format(
			arena, "%s lost %.0f%% of its samples: record it at a lower rate.", path,
			100 * facts->lost / whole);
	else if (facts->unsampled > MAX_HIDDEN_SHARE * whole)
		run->flaw = arena_format(arena,
					 "%s has %.0f%% of its time " MARKER_UNSAMPLED
					 ": record it at a higher rate.",
					 path, 100 * facts->unsampled / whole);
	else if (facts->truncated > MAX_HIDDEN_SHARE * whole)
		run->flaw = arena_format(arena,
					 "%s has %.0f%% of its stacks " MARKER_TRUNCATED
					 ": see the recorder's summary, and try --deep.",
					 path, 100 * facts->truncated / whole);
	else if (facts->script_missed > MAX_HIDDEN_SHARE * whole)
		run->flaw = arena_format(arena,
					 "%s has %.0f%% of its stacks under " MARKER_SCRIPT_MISSED
					 ": see the recorder's summary.",
					 path, 100 * facts->script_missed / whole);
}

/* A run that did other work than the rest, or less, says nothing about speed. */
static void check_ending(struct run_checks *checks, struct gate_result *result, const char *path,
			 const struct run_facts *facts)
{
	SCOPED(buffer) ending = { 0 };

	process_status_describe(&ending, facts->status);
	if (facts->recorder_failed) {
		result_doubt(result, "%s ended with an error of the recorder: record it again.",
			     path);
		result->has_failed_run = result->unsound = true;
	} else if (facts->status.kind == EXIT_KIND_SIGNAL) {
		result_doubt(result, "The command of %s %s: mend that, and record it again.", path,
			     buffer_text(&ending));
		result->has_failed_run = result->unsound = true;
	} else if (facts->status.kind == EXIT_KIND_CODE && !checks->first_exit) {
		checks->first_exit = arena_text(&result->arena, path);
		checks->exit_code = facts->status.number;
	} else if (facts->status.kind == EXIT_KIND_CODE &&
		   facts->status.number != checks->exit_code) {
		result_doubt(result,
			     "The command of %s %s, but that of %s with %u: runs must end alike.",
			     path, buffer_text(&ending), checks->first_exit, checks->exit_code);
		result->has_failed_run = result->unsound = true;
	} else if (facts->cut_off && !checks->first_cut_off) {
		checks->first_cut_off = arena_text(&result->arena, path);
	}
}

static void note_system_view(struct run_checks *checks, struct gate_result *result,
			     const char *path, const struct packed_run *packed)
{
	const double system[SYSTEM_VIEWS] = { [IN_KERNEL_STACKS] = packed->facts.kernel_stacks,
					      [IN_ONE_MARKER] = packed->facts.kernel_marker };
	const char *backend = packed->profile->header.backend;

	for (enum system_view view = 0; view < SYSTEM_VIEWS; view++) {
		bool has_view = view == IN_THE_CALLERS ? backend && strcmp(backend, "ptrace") == 0 :
							 system[view] > 0;

		if (has_view && !checks->examples[view])
			checks->examples[view] = arena_text(&result->arena, path);
		checks->system_share = fmax(checks->system_share,
					    system[view] / (double)packed->profile->totals.weight);
	}
}

void run_checks_add_run(struct run_checks *checks, struct gate_result *result, const char *path,
			const struct packed_run *packed)
{
	check_ending(checks, result, path, &packed->facts);
	if (packed->profile->partial)
		result_doubt(result, "%s is partial: record it again, to its end.", path);
	else if (packed->profile->totals.weight == 0)
		result_doubt(result, "%s has no samples: record it again, and for longer.", path);
	else
		note_system_view(checks, result, path, packed);
	result->unsound |= packed->profile->partial || packed->profile->totals.weight == 0;
}

static void check_system_views(const struct run_checks *checks, struct gate_result *result)
{
	const char *unlike[SYSTEM_VIEWS];
	size_t count = 0;

	for (enum system_view view = 0; view < SYSTEM_VIEWS; view++)
		if (checks->examples[view] &&
		    (count == 0 || strcmp(unlike[0], checks->examples[view]) != 0))
			unlike[count++] = checks->examples[view];
	if (count < 2 || !result->compared || checks->system_share < result->method->floor)
		return;
	result_doubt(result,
		     "%s and %s show system time in different ways: "
		     "record all runs with the same privileges and back end.",
		     unlike[0], unlike[1]);
	/* The total is the same in every view. */
	result->unsound |= result->total.finding != FINDING_SLOWER;
}

void run_checks_conclude(const struct run_checks *checks, struct gate_result *result)
{
	for (size_t i = 0; i < result->set->runs.count; i++) {
		const struct run *run = &result->set->runs.items[i];

		if (run->flaw)
			result_doubt(result, "%s", run->flaw);
		result->unsound |= run->is_lossy;
	}
	check_system_views(checks, result);
	if (!checks->first_exit || !checks->first_cut_off || result->method->shares)
		return;
	result_doubt(
		result,
		"The command of %s ran to its end, but %s stops before that: runs must end alike.",
		checks->first_exit, checks->first_cut_off);
	result->has_failed_run = result->unsound = true;
}
