/*
 * A call is unsettled if only one side makes it. Its host is the nearest caller that both sides
 * have. A host's own time and its unsettled calls are a pool, within which time is free to move: no
 * function is charged with more of a change there than the pool as a whole has shown.
 */
#include "gate/moves.h"

#include <math.h>
#include <stdlib.h>

struct pool {
	size_t host;
	double *series;
	double change; /* 0 unless it is significant */
};

/* All calls of one function by another. */
struct function_call {
	double means[SIDES];
	struct pool *pool; /* of the caller, if the call is unsettled */
};

/* What one function weighs in one pool. */
struct pool_part {
	const struct pool *pool;
	size_t function;
	double means[METRICS][SIDES];
};

struct move_finder {
	const struct series_table *table;
	struct arena arena;
	struct table calls;   /* by caller and callee */
	struct table pools;   /* by host */
	struct table parts;   /* by host and function */
	LIST_OF(size_t) path; /* the nodes of one stack, leaf first */
};

static void move_finder_deinit(struct move_finder *finder)
{
	arena_deinit(&finder->arena);
	table_deinit(&finder->calls);
	table_deinit(&finder->pools);
	table_deinit(&finder->parts);
	free(finder->path.items);
}

static uint64_t pair_key(size_t first_function, size_t second_function)
{
	return (uint64_t)first_function << 32 | second_function;
}

static void *find_or_add(struct move_finder *finder, struct table *table, uint64_t key, size_t size)
{
	void *found = table_get(table, key);

	if (!found) {
		found = arena_allocate(&finder->arena, 1, size);
		table_put(table, key, found);
	}
	return found;
}

/* The call by which the node is entered. */
static struct function_call *call_of(struct move_finder *finder, size_t node)
{
	const struct run_node *nodes = finder->table->set->nodes.items;
	uint64_t key = pair_key(nodes[nodes[node].caller].function, nodes[node].function);

	return find_or_add(finder, &finder->calls, key, sizeof(struct function_call));
}

static void measure_calls(struct move_finder *finder)
{
	const struct series_table *table = finder->table;
	const struct run_node *nodes = table->set->nodes.items;

	for (size_t i = 0; i < table->stacks.count; i++) {
		const struct stack_means *stack = &table->stacks.items[i];

		for (size_t node = stack->node; node != ROOT; node = nodes[node].caller) {
			struct function_call *call = call_of(finder, node);

			call->means[BASE] += stack->means[BASE];
			call->means[NEW] += stack->means[NEW];
		}
	}
}

static void find_pools(struct move_finder *finder)
{
	const struct series_table *table = finder->table;

	TABLE_FOR_EACH(entry, &finder->calls) {
		struct function_call *call = entry->pointer;
		size_t host = entry->key >> 32;
		const double *host_means = table->means[host][INCLUSIVE];

		if (host_means[BASE] == 0 || host_means[NEW] == 0 ||
		    !series_is_one_sided(table, call->means))
			continue;
		call->pool = find_or_add(finder, &finder->pools, host, sizeof(*call->pool));
		call->pool->host = host;
		if (!call->pool->series)
			call->pool->series = arena_allocate(&finder->arena, table->set->runs.count,
							    sizeof(double));
	}
}

static void add_cost(struct move_finder *finder, size_t run, size_t node, double weight)
{
	const struct run_node *nodes = finder->table->set->nodes.items;
	struct pool *own = table_get(&finder->pools, nodes[node].function);

	if (own)
		own->series[run] += weight;
	for (; node != ROOT; node = nodes[node].caller) {
		struct pool *entered = call_of(finder, node)->pool;

		if (entered)
			entered->series[run] += weight;
	}
}

static void measure_pools(struct move_finder *finder)
{
	const struct series_table *table = finder->table;
	const struct run_set *set = table->set;

	for (size_t i = 0; i < set->runs.count; i++) {
		const struct run *run = &set->runs.items[i];

		for (size_t cost = 0; cost < run->costs.count; cost++)
			add_cost(finder, i, run->costs.items[cost].node,
				 run_cost_weight(run, cost, table->method.shares));
	}
	TABLE_FOR_EACH(entry, &finder->pools) {
		struct pool *pool = entry->pointer;
		struct estimate estimate =
			estimate_change(set, &table->method, pool->series,
					table->means[ROOT][INCLUSIVE][BASE], table->tests);

		if (fabs(estimated_change(&estimate)) > estimate.margin)
			pool->change = estimated_change(&estimate);
	}
}

static void add_part(struct move_finder *finder, const struct pool *pool, size_t function,
		     enum metric metric, const struct stack_means *stack)
{
	struct pool_part *part =
		find_or_add(finder, &finder->parts, pair_key(pool->host, function), sizeof(*part));

	part->pool = pool;
	part->function = function;
	for (enum side side = BASE; side < SIDES; side++)
		part->means[metric][side] += stack->means[side];
}

/* A node is in the pool of the nearest unsettled call above it, and a host's in its own too. */
static void add_parts(struct move_finder *finder, const struct stack_means *stack)
{
	const struct run_node *nodes = finder->table->set->nodes.items;
	size_t leaf = nodes[stack->node].function;
	const struct pool *own = table_get(&finder->pools, leaf);
	const struct pool *within = NULL;

	for (size_t node = stack->node; node != ROOT; node = nodes[node].caller)
		*PUSH(&finder->path) = node;
	while (finder->path.count > 0) {
		size_t node = finder->path.items[--finder->path.count];
		const struct pool *entered = call_of(finder, node)->pool;

		within = entered ? entered : within;
		if (within && nodes[node].outermost)
			add_part(finder, within, nodes[node].function, INCLUSIVE, stack);
	}
	if (own && stack->node != ROOT)
		add_part(finder, own, leaf, SELF, stack);
	if (within && within != own)
		add_part(finder, within, leaf, SELF, stack);
}

static double moved_part(const struct pool_part *part, enum metric metric)
{
	const double *means = part->means[metric];
	double change = means[NEW] - means[BASE];
	double shown = part->pool->change;

	/* What merely hangs below a renamed caller on both sides answers for itself. */
	if (part->function != part->pool->host && means[BASE] > 0 && means[NEW] > 0)
		return 0;
	return change - fmax(fmin(change, fmax(shown, 0)), fmin(shown, 0));
}

void find_moves(const struct series_table *table, double (*moved)[METRICS])
{
	SCOPED(move_finder) finder = { .table = table };

	measure_calls(&finder);
	find_pools(&finder);
	if (finder.pools.count == 0)
		return;
	measure_pools(&finder);
	for (size_t i = 0; i < table->stacks.count; i++)
		add_parts(&finder, &table->stacks.items[i]);
	TABLE_FOR_EACH(entry, &finder.parts) {
		const struct pool_part *part = entry->pointer;

		for (enum metric metric = SELF; metric < METRICS; metric++)
			moved[part->function][metric] += moved_part(part, metric);
	}
}
