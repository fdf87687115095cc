#include "blame.h"

#include <stdlib.h>

/* An idle thread spends all but this share of its time blocked in one place. */
#define IDLE_TOLERANCE 0.01

/*
 * A wait fills a recording if it lasts this share of it. If the other waits of tasks add up to
 * less than the remaining share, all tasks count as idle.
 */
#define NEARLY_ALL 0.9

/* One function of a stack: `index` counts within the location, innermost first. */
struct stack_place {
	const struct location *location; /* NULL if the stack has no such function */
	size_t index;
	const struct function *callee;
	bool is_own;
};

struct thread_load {
	uint64_t weight;
	uint64_t longest_wait; /* the most that it was blocked in any one place */
	bool has_own_code;
	bool is_idle;
};

enum part_kind { PART_LINE, PART_ACTIVITY };

static bool is_own(struct blame *blame, const struct location *location, size_t index)
{
	enum { FOREIGN = 1, OWN };
	uint64_t key = location->index * MAX_INLINE_DEPTH + index;

	if (!table_get_number(&blame->verdicts, key))
		table_put_number(&blame->verdicts, key,
				 own_code_includes(blame->own, location->frame, index) ? OWN :
											 FOREIGN);
	return table_get_number(&blame->verdicts, key) == OWN;
}

/* Only the recorder's samples of tasks have a process and a state, but no thread. */
static bool is_of_task(const struct stack *stack)
{
	return stack->thread->tid == UNKNOWN_ID && stack->thread->pid != UNKNOWN_ID &&
	       stack->state >= STATE_RUNNABLE;
}

/* Every goroutine waits in runtime.gopark, so that would tell nothing. */
static bool only_parks(const struct stack *stack, const struct function *function)
{
	return is_of_task(stack) && (text_has_prefix(function->name, "runtime.") ||
				     text_has_prefix(function->name, "internal/"));
}

static struct stack_place find_place(struct blame *blame, const struct stack *stack)
{
	struct stack_place fallback = { .location = stack->leaf ? stack->leaf->location : NULL };
	const struct function *callee = NULL;
	bool in_user_space = false;

	for (const struct call *call = stack->leaf; call; call = call->caller) {
		const struct location *location = call->location;

		for (size_t i = 0; i < location->function_count; i++) {
			const struct function *function = location->functions[i];

			if (is_own(blame, location, i))
				return (struct stack_place){ location, i, callee, true };
			if (!in_user_space && function->kind != FRAME_KERNEL &&
			    function->kind != FRAME_MARKER && !only_parks(stack, function)) {
				fallback = (struct stack_place){ location, i, callee, false };
				in_user_space = true;
			}
			callee = function;
		}
	}
	return fallback;
}

static const struct function *function_at(struct stack_place place)
{
	return place.location ? place.location->functions[place.index] : NULL;
}

static struct culprit *find_culprit(struct blame *blame, struct stack_place place)
{
	const struct function *function = function_at(place);
	const struct frame *frame = function ? place.location->frame : NULL;
	bool is_nameless = frame && frame->module && frame->kind == FRAME_NATIVE &&
			   (!frame->symbol_count || !frame->symbols[place.index].function);
	struct culprit *culprit = DICTIONARY_RECORD(&blame->known, struct culprit, place.is_own,
						    is_nameless ? (uintptr_t)frame->module->path :
								  (uintptr_t)function);

	if (blame->culprits.count < blame->known.entries.count) { /* it is new */
		*culprit = (struct culprit){ function, place.is_own, .is_nameless = is_nameless };
		*PUSH(&blame->culprits) = culprit;
	}
	return culprit;
}

static void charge_line(struct blame *blame, struct culprit *culprit, struct symbol symbol,
			uint64_t weight)
{
	union dictionary_value *sum = DICTIONARY_AT(&blame->parts, PART_LINE, (uintptr_t)culprit,
						    (uintptr_t)symbol.file, symbol.line);

	sum->number += weight;
	if (symbol.file && sum->number > culprit->hottest_line_weight) {
		culprit->hottest_line = symbol;
		culprit->hottest_line_weight = sum->number;
	}
}

static void charge_activity(struct blame *blame, struct culprit *culprit, struct activity activity)
{
	/* Entries to the kernel, as by faults, are one activity, like [kernel] without root. */
	bool in_kernel = activity.callee && activity.callee->kind == FRAME_KERNEL;
	union dictionary_value *number =
		DICTIONARY_AT(&blame->parts, PART_ACTIVITY, (uintptr_t)culprit,
			      in_kernel ? 1 : (uintptr_t)activity.callee, activity.state);

	if (number->number) {
		culprit->activities.items[number->number - 1].weight += activity.weight;
		return;
	}
	*PUSH(&culprit->activities) = activity;
	number->number = culprit->activities.count;
}

static void charge(struct blame *blame, const struct stack *stack, struct stack_place place)
{
	struct culprit *culprit = find_culprit(blame, place);
	enum thread_state state = stack->state == STATE_RUNNING ? STATE_UNKNOWN : stack->state;

	blame->weight += stack->weight;
	culprit->weight += stack->weight;
	if (place.location)
		charge_line(blame, culprit, frame_function(place.location->frame, place.index),
			    stack->weight);
	charge_activity(blame, culprit,
			(struct activity){ state == STATE_RUNNABLE ? NULL : place.callee, state,
					   stack->weight });
}

static bool fills_recording(const struct profile *profile, uint64_t length)
{
	return (double)length > NEARLY_ALL * (double)profile->duration;
}

/* A thread that is renamed keeps its load. */
static struct thread_load *load_of(struct dictionary *loads, const struct thread *thread)
{
	return DICTIONARY_RECORD(loads, struct thread_load, thread->recording_id,
				 (uintptr_t)thread->host, (uint64_t)thread->tid);
}

/*
 * With tasks, the recorder leaves out the time in which a thread has none to run. A wait that
 * remains may be holding tasks up, so it is idle only if it fills the recording.
 */
static bool is_idle(const struct profile *profile, const struct thread_load *load,
		    bool any_has_own_code, bool has_tasks)
{
	return ((double)load->longest_wait > (1 - IDLE_TOLERANCE) * (double)load->weight &&
		(!has_tasks || fills_recording(profile, load->weight))) ||
	       (load->longest_wait > 0 && any_has_own_code && !load->has_own_code);
}

/* Fills `loads`, and returns how many threads are idle. */
static size_t measure_threads(const struct profile *profile, const struct stack_place *places,
			      struct dictionary *loads)
{
	SCOPED(dictionary) waits = { 0 };
	bool any_has_own_code = false;
	bool has_tasks = false;
	size_t idle_count = 0;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		if (is_of_task(stack)) {
			has_tasks = true;
			continue;
		}
		struct thread_load *load = load_of(loads, stack->thread);

		load->weight += stack->weight;
		load->has_own_code |= places[i].is_own;
		any_has_own_code |= places[i].is_own;
		if (stack->state != STATE_BLOCKED)
			continue;
		union dictionary_value *wait =
			DICTIONARY_AT(&waits, (uintptr_t)load, (uintptr_t)places[i].location);

		wait->number += stack->weight;
		load->longest_wait = MAX(load->longest_wait, wait->number);
	}
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		struct thread_load *load = is_of_task(stack) ? NULL : load_of(loads, stack->thread);

		if (load && !load->is_idle) {
			load->is_idle = is_idle(profile, load, any_has_own_code, has_tasks);
			idle_count += load->is_idle;
		}
	}
	return idle_count;
}

static int compare_functions(const struct function *first, const struct function *second)
{
	return strcmp(first ? first->name : "", second ? second->name : "");
}

static int compare_activities(const void *left, const void *right)
{
	const struct activity *first = left, *second = right;

	return COMPARE(second->weight, first->weight) ?:
		       compare_functions(first->callee, second->callee);
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *first = *(struct culprit *const *)left;
	const struct culprit *second = *(struct culprit *const *)right;

	return COMPARE(second->weight, first->weight) ?:
		       compare_functions(first->function, second->function);
}

static void charge_threads(struct blame *blame)
{
	const struct profile *profile = blame->profile;
	AUTO_FREE struct stack_place *places =
		memory_allocate(profile->stacks.count, sizeof(*places));
	SCOPED(dictionary) loads = { 0 };

	for (size_t i = 0; i < profile->stacks.count; i++)
		places[i] = find_place(blame, &profile->stacks.items[i]);
	blame->idle_count = measure_threads(profile, places, &loads);
	if (blame->idle_count == loads.entries.count)
		blame->idle_count = 0;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		if (is_of_task(stack))
			continue;
		if (blame->idle_count && stack->state == STATE_BLOCKED &&
		    load_of(&loads, stack->thread)->is_idle)
			blame->idle_weight += stack->weight;
		else if (stack->weight > 0)
			charge(blame, stack, places[i]);
	}
}

static bool is_of_idle_tasks(const struct profile *profile, const struct stack *stack)
{
	return stack->state == STATE_BLOCKED && stack->waits.count &&
	       fills_recording(profile, stack->weight / stack->waits.count);
}

static void charge_tasks(struct blame *blame)
{
	const struct profile *profile = blame->profile;
	uint64_t active = 0;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		if (is_of_task(stack) && !is_of_idle_tasks(profile, stack))
			active += stack->weight;
	}

	bool all_are_idle = (double)active < (1 - NEARLY_ALL) * (double)profile->duration;

	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		if (!is_of_task(stack) || !stack->weight)
			continue;
		if (all_are_idle || !is_of_idle_tasks(profile, stack)) {
			charge(blame, stack, find_place(blame, stack));
			continue;
		}
		blame->idle_count += stack->waits.count;
		blame->idle_weight += stack->weight;
	}
}

void blame_init(struct blame *blame, const struct profile *profile, const struct own_code *own,
		bool is_of_tasks)
{
	*blame = (struct blame){ profile, own, .is_of_tasks = is_of_tasks };
	if (is_of_tasks)
		charge_tasks(blame);
	else
		charge_threads(blame);
	SORT_LIST(&blame->culprits, compare_culprits);
	for (size_t i = 0; i < blame->culprits.count; i++)
		SORT_LIST(&blame->culprits.items[i]->activities, compare_activities);
}

void blame_deinit(struct blame *blame)
{
	for (size_t i = 0; i < blame->culprits.count; i++)
		free(blame->culprits.items[i]->activities.items);
	free(blame->culprits.items);
	dictionary_deinit(&blame->known);
	dictionary_deinit(&blame->parts);
	table_deinit(&blame->verdicts);
}
