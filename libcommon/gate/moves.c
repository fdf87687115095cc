/*
 * A call is one-sided if only one side makes it. Its host is the nearest caller that both sides
 * have. A host's own time and its one-sided calls are a pool, within which time is free to move: no
 * function is charged with more of a change there than the pool as a whole has shown.
 */
#include "gate/moves.h"

#include <math.h>
#include <stdlib.h>

#include "gate/one_sided.h"

/* The nodes of a stack from `lowest` up to the nearest that is entered by a one-sided call. */
struct stretch {
	uint32_t stack;
	uint32_t lowest;
};

/* A zeroed one belongs to a function that is no host. */
struct pool {
	double *series;
	LIST_OF(struct stretch) stretches;
};

/* What one function weighs in one pool. */
struct pool_part {
	bool is_listed;
	double means[METRICS][SIDES];
};

struct move_finder {
	const struct series_table *table;
	struct arena arena;
	bool *one_sided;	 /* by node */
	struct pool *pools;	 /* by host */
	struct pool_part *parts; /* of the pool at hand, by function */
	LIST_OF(size_t) members; /* the functions that have a part in it */
};

static void move_finder_deinit(struct move_finder *finder)
{
	for (size_t host = 0; host < finder->table->set->functions.count; host++)
		free(finder->pools[host].stretches.items);
	arena_deinit(&finder->arena);
	free(finder->one_sided);
	free(finder->members.items);
}

/* A node is in the pool of the nearest one-sided call above it. */
static void add_stretches(struct move_finder *finder, size_t index)
{
	const struct run_set *set = finder->table->set;
	const struct stack_means *stack = &finder->table->stacks.items[index];
	const struct run_node *nodes = set->nodes.items;
	struct stretch stretch = { (uint32_t)index, (uint32_t)stack->node };

	for (size_t node = stack->node; node != ROOT; node = nodes[node].caller) {
		if (!finder->one_sided[node])
			continue;
		struct pool *pool = &finder->pools[caller_of(nodes, node)];

		if (!pool->series)
			pool->series =
				arena_allocate(&finder->arena, set->runs.count, sizeof(double));
		*PUSH(&pool->stretches) = stretch;
		stretch.lowest = nodes[node].caller;
	}
}

static void add_cost(struct move_finder *finder, size_t run, size_t node, double weight)
{
	const struct run_node *nodes = finder->table->set->nodes.items;
	struct pool *own = &finder->pools[nodes[node].function];

	if (own->series)
		own->series[run] += weight;
	for (; node != ROOT; node = nodes[node].caller)
		if (finder->one_sided[node])
			finder->pools[caller_of(nodes, node)].series[run] += weight;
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
}

/* Returns 0 unless the change is significant. */
static double pool_change(const struct series_table *table, const struct pool *pool)
{
	struct estimate estimate =
		estimate_change(table->set, &table->method, pool->series,
				table->means[ROOT][INCLUSIVE][BASE], table->tests);

	return fabs(estimated_change(&estimate)) > estimate.margin ? estimated_change(&estimate) :
								     0;
}

static void add_part(struct move_finder *finder, size_t function, enum metric metric,
		     const double means[SIDES])
{
	struct pool_part *part = &finder->parts[function];

	if (!part->is_listed)
		*PUSH(&finder->members) = function;
	part->is_listed = true;
	for (enum side side = BASE; side < SIDES; side++)
		part->means[metric][side] += means[side];
}

static void add_parts(struct move_finder *finder, size_t host, struct stretch stretch)
{
	const struct run_node *nodes = finder->table->set->nodes.items;
	const struct stack_means *stack = &finder->table->stacks.items[stretch.stack];
	size_t node = stretch.lowest;

	if (node == stack->node && nodes[node].function != host)
		add_part(finder, nodes[node].function, SELF, stack->means);
	for (bool is_last = false; !is_last; node = nodes[node].caller) {
		if (nodes[node].outermost)
			add_part(finder, nodes[node].function, INCLUSIVE, stack->means);
		is_last = finder->one_sided[node];
	}
}

/* `shown` is the change of the pool. */
static double moved_part(const double means[SIDES], bool is_host, double shown)
{
	double change = means[NEW] - means[BASE];

	/* A callee that both sides have below a renamed caller has not moved. */
	if (!is_host && means[BASE] > 0 && means[NEW] > 0)
		return 0;
	return change - fmax(fmin(change, fmax(shown, 0)), fmin(shown, 0));
}

static void add_moves(struct move_finder *finder, size_t host, double (*moved)[METRICS])
{
	const struct pool *pool = &finder->pools[host];
	double shown = pool_change(finder->table, pool);

	if (host != ROOT)
		add_part(finder, host, SELF, finder->table->means[host][SELF]);
	for (size_t i = 0; i < pool->stretches.count; i++)
		add_parts(finder, host, pool->stretches.items[i]);
	while (finder->members.count > 0) {
		size_t function = finder->members.items[--finder->members.count];
		struct pool_part *part = &finder->parts[function];

		for (enum metric metric = SELF; metric < METRICS; metric++)
			moved[function][metric] +=
				moved_part(part->means[metric], function == host, shown);
		*part = (struct pool_part){ 0 };
	}
}

void find_moves(const struct series_table *table, double (*moved)[METRICS])
{
	size_t count = table->set->functions.count;
	SCOPED(move_finder) finder = { .table = table, .one_sided = find_one_sided_calls(table) };

	finder.pools = arena_allocate(&finder.arena, count, sizeof(*finder.pools));
	finder.parts = arena_allocate(&finder.arena, count, sizeof(*finder.parts));
	for (size_t i = 0; i < table->stacks.count; i++)
		add_stretches(&finder, i);
	measure_pools(&finder);
	for (size_t host = 0; host < count; host++)
		if (finder.pools[host].series)
			add_moves(&finder, host, moved);
}
