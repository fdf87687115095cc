#include "prof-diff/soundness.h"

#include <math.h>

/* Past this share without whole stacks, the functions of a run seem faster than they were. */
#define MAX_HIDDEN_SHARE 0.1

/* Shares of a run's weight. */
struct makeup {
	double lost;
	double unsampled;
	double truncated;
	double system[SYSTEM_VIEWS];
};

static struct makeup find_makeup(const struct profile *profile)
{
	struct makeup makeup = { 0 };

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		double share = (double)stack->weight / (double)profile->totals.weight;

		if (!stack->leaf)
			continue;
		const struct function *leaf = stack->leaf->location->functions[0];

		if (stack->flags & SAMPLE_LOST)
			makeup.lost += share;
		if (stack->flags & SAMPLE_TRUNCATED)
			makeup.truncated += share;
		if (strcmp(leaf->name, MARKER_UNSAMPLED) == 0)
			makeup.unsampled += share;
		if (strcmp(leaf->name, MARKER_KERNEL) == 0)
			makeup.system[IN_ONE_MARKER] += share;
		if (leaf->kind == FRAME_KERNEL)
			makeup.system[IN_KERNEL_STACKS] += share;
	}
	return makeup;
}

static void doubt_hidden_time(struct result *result, const char *path, const struct makeup *makeup)
{
	if (makeup->lost > MAX_HIDDEN_SHARE) {
		result_doubt(result, "%s lost %.0f%% of its samples: record it at a lower rate.",
			     path, 100 * makeup->lost);
		result->unsound = true;
	}
	if (makeup->unsampled > MAX_HIDDEN_SHARE)
		result_doubt(result,
			     "%s has %.0f%% of its time " MARKER_UNSAMPLED
			     ": record it at a higher rate.",
			     path, 100 * makeup->unsampled);
	if (makeup->truncated > MAX_HIDDEN_SHARE)
		result_doubt(result,
			     "%s has %.0f%% of its stacks " MARKER_TRUNCATED
			     ": see the recorder's summary, and try --deep.",
			     path, 100 * makeup->truncated);
}

void soundness_add_run(struct soundness *soundness, struct result *result, const char *path,
		       const struct profile *profile)
{
	if (profile->partial || profile->totals.weight == 0) {
		result_doubt(result, "%s %s.", path,
			     profile->partial ? "is partial: record it again, to its end" :
						"has no samples: record it again, and for longer");
		result->unsound = true;
		return;
	}
	const struct makeup makeup = find_makeup(profile);
	const char *backend = profile->header.backend;

	doubt_hidden_time(result, path, &makeup);
	for (enum system_view view = 0; view < SYSTEM_VIEWS; view++) {
		bool has_view = view == IN_THE_CALLERS ? backend && strcmp(backend, "ptrace") == 0 :
							 makeup.system[view] > 0;

		if (has_view && !soundness->examples[view])
			soundness->examples[view] =
				arena_copy_text(&result->arena, path, strlen(path));
		soundness->system_share = fmax(soundness->system_share, makeup.system[view]);
	}
}

void soundness_conclude(const struct soundness *soundness, struct result *result)
{
	const char *unlike[SYSTEM_VIEWS];
	size_t count = 0;

	for (enum system_view view = 0; view < SYSTEM_VIEWS; view++)
		if (soundness->examples[view] &&
		    (count == 0 || strcmp(unlike[0], soundness->examples[view]) != 0))
			unlike[count++] = soundness->examples[view];
	if (count < 2 || !result->compared || soundness->system_share < result->method->floor)
		return;
	result_doubt(result,
		     "%s and %s show system time in different ways: "
		     "record all runs with the same privileges and back end.",
		     unlike[0], unlike[1]);
	/* The total is the same in every view. */
	result->unsound |= result->total.finding != FINDING_SLOWER;
}
