/*
 * There can be nearly as many distinct calls as nodes, and each takes seven times the memory. So
 * where there are many, the callers are split into groups, and one group is weighed at a time.
 */
#include "gate/one_sided.h"

#include <stdlib.h>

/* Each group costs a walk over all the stacks, so their number is bounded. */
enum { MAX_GROUP_CALLS = 1 << 19, MAX_GROUPS = 8 };

/* All calls of one function by another. */
struct function_call {
	double means[SIDES];
};

struct call_group {
	const struct series_table *table;
	size_t group_count; /* a power of two */
	size_t index;
	struct table numbers; /* of the calls, from 1, by caller and callee */
	LIST_OF(struct function_call) calls;
	LIST_OF(uint64_t) keys; /* of the calls in the stack at hand */
};

static void call_group_deinit(struct call_group *group)
{
	table_deinit(&group->numbers);
	free(group->calls.items);
	free(group->keys.items);
}

/* The key of the call by which the node is entered. */
static uint64_t call_key(const struct run_node *nodes, size_t node)
{
	return (uint64_t)caller_of(nodes, node) << 32 | nodes[node].function;
}

static bool has_caller(const struct call_group *group, size_t caller)
{
	const double *means = group->table->means[caller][INCLUSIVE];

	return (caller & (group->group_count - 1)) == group->index && means[BASE] > 0 &&
	       means[NEW] > 0;
}

/* Lists the keys of the group's calls in the stack, and announces their lookups. */
static void list_calls(struct call_group *group, size_t node)
{
	const struct run_node *nodes = group->table->set->nodes.items;

	group->keys.count = 0;
	for (; node != ROOT; node = nodes[node].caller) {
		if (!has_caller(group, caller_of(nodes, node)))
			continue;
		*PUSH(&group->keys) = call_key(nodes, node);
		table_prefetch(&group->numbers, call_key(nodes, node));
	}
}

static struct function_call *find_call(struct call_group *group, uint64_t key)
{
	size_t index = table_index(&group->numbers, key);

	if (index == group->calls.count)
		*PUSH(&group->calls) = (struct function_call){ 0 };
	return &group->calls.items[index];
}

/* Returns false if the group is too large, and should be split. */
static bool weigh_calls(struct call_group *group)
{
	const struct series_table *table = group->table;

	table_deinit(&group->numbers);
	group->calls.count = 0;
	for (size_t i = 0; i < table->stacks.count; i++) {
		const struct stack_means *stack = &table->stacks.items[i];

		list_calls(group, stack->node);
		for (size_t j = 0; j < group->keys.count; j++) {
			struct function_call *call = find_call(group, group->keys.items[j]);

			call->means[BASE] += stack->means[BASE];
			call->means[NEW] += stack->means[NEW];
		}
		if (group->calls.count > MAX_GROUP_CALLS && group->group_count < MAX_GROUPS)
			return false;
	}
	return true;
}

static void mark_nodes(const struct call_group *group, bool *one_sided)
{
	const struct run_set *set = group->table->set;
	const struct run_node *nodes = set->nodes.items;
	SCOPED(table) keys = { 0 };

	TABLE_FOR_EACH(entry, &group->numbers)
		if (series_is_one_sided(group->table, group->calls.items[entry->number - 1].means))
			table_put_number(&keys, entry->key, 1);
	for (size_t node = ROOT + 1; keys.count > 0 && node < set->nodes.count; node++)
		if (has_caller(group, caller_of(nodes, node)))
			one_sided[node] = table_get_number(&keys, call_key(nodes, node));
}

bool *find_one_sided_calls(const struct series_table *table)
{
	bool *one_sided = memory_allocate(table->set->nodes.count, sizeof(*one_sided));
	SCOPED(call_group) group = { .table = table, .group_count = 1 };

	/* A split leaves the groups before `index` done, and adds the new ones after it. */
	for (; group.index < group.group_count; group.index++) {
		while (!weigh_calls(&group))
			group.group_count *= 2;
		mark_nodes(&group, one_sided);
	}
	return one_sided;
}
