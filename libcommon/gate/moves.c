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

/* What one function weighs in one pool. */
struct pool_part {
	const struct pool *pool;
	size_t function;
	double means[METRICS][SIDES];
};

struct move_finder {
	const struct series_table *table;
	struct arena arena;
	struct table calls;   /* the means of each, by caller and callee */
	struct table pools;   /* by host */
	struct table parts;   /* by host and function */
	struct pool **enters; /* by node: the pool, if the node is an unsettled call of its host */
};

static void move_finder_deinit(struct move_finder *finder)
{
	arena_deinit(&finder->arena);
	table_deinit(&finder->calls);
	table_deinit(&finder->pools);
	table_deinit(&finder->parts);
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

static double *call_means(struct move_finder *finder, size_t node)
{
	const struct run_node *nodes = finder->table->set->nodes.items;
	uint64_t key = pair_key(nodes[nodes[node].caller].function, nodes[node].function);

	return find_or_add(finder, &finder->calls, key, SIDES * sizeof(double));
}

static void find_pools(struct move_finder *finder)
{
	const struct series_table *table = finder->table;
	const struct run_set *set = table->set;

	for (size_t i = 1; i < set->nodes.count; i++)
		for (enum side side = BASE; side < SIDES; side++)
			call_means(finder, i)[side] += table->node_means[i][INCLUSIVE][side];
	for (size_t i = 1; i < set->nodes.count; i++) {
		size_t host = set->nodes.items[set->nodes.items[i].caller].function;
		const double *host_means = table->means[host][INCLUSIVE];

		if (host_means[BASE] == 0 || host_means[NEW] == 0 ||
		    !series_is_one_sided(table, call_means(finder, i)))
			continue;
		struct pool *pool = find_or_add(finder, &finder->pools, host, sizeof(*pool));
		pool->host = host;
		if (!pool->series)
			pool->series =
				arena_allocate(&finder->arena, set->runs.count, sizeof(double));
		finder->enters[i] = pool;
	}
}

static void measure_pools(struct move_finder *finder)
{
	const struct series_table *table = finder->table;
	const struct run_set *set = table->set;
	AUTO_FREE double(*weights)[METRICS] = memory_allocate(set->nodes.count, sizeof(*weights));

	for (size_t run = 0; run < set->runs.count; run++) {
		run_set_weigh_nodes(set, &set->runs.items[run], table->method.shares, weights);
		for (size_t i = 0; i < set->nodes.count; i++) {
			struct pool *own = table_get(&finder->pools, set->nodes.items[i].function);

			if (own)
				own->series[run] += weights[i][SELF];
			if (finder->enters[i])
				finder->enters[i]->series[run] += weights[i][INCLUSIVE];
		}
	}
	TABLE_FOR_EACH(entry, &finder->pools) {
		struct pool *pool = entry->pointer;
		struct estimate estimate =
			estimate_change(set, &table->method, pool->series, table->tests);

		if (fabs(estimated_change(&estimate)) > estimate.margin)
			pool->change = estimated_change(&estimate);
	}
}

static void add_part(struct move_finder *finder, const struct pool *pool, size_t node,
		     enum metric metric)
{
	size_t function = finder->table->set->nodes.items[node].function;
	struct pool_part *part =
		find_or_add(finder, &finder->parts, pair_key(pool->host, function), sizeof(*part));

	part->pool = pool;
	part->function = function;
	for (enum side side = BASE; side < SIDES; side++)
		part->means[metric][side] += finder->table->node_means[node][metric][side];
}

/* A node is in the pool of the nearest unsettled call above it, and a host's in its own too. */
static void find_parts(struct move_finder *finder)
{
	const struct run_set *set = finder->table->set;
	const struct pool **within =
		arena_allocate(&finder->arena, set->nodes.count, sizeof(*within));

	for (size_t i = 1; i < set->nodes.count; i++) {
		const struct run_node *node = &set->nodes.items[i];
		const struct pool *own = table_get(&finder->pools, node->function);

		within[i] = finder->enters[i] ? finder->enters[i] : within[node->caller];
		if (own)
			add_part(finder, own, i, SELF);
		if (within[i] && within[i] != own)
			add_part(finder, within[i], i, SELF);
		if (within[i] && node->outermost)
			add_part(finder, within[i], i, INCLUSIVE);
	}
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

	finder.enters =
		arena_allocate(&finder.arena, table->set->nodes.count, sizeof(*finder.enters));
	find_pools(&finder);
	if (finder.pools.count == 0)
		return;
	measure_pools(&finder);
	find_parts(&finder);
	TABLE_FOR_EACH(entry, &finder.parts) {
		const struct pool_part *part = entry->pointer;

		for (enum metric metric = SELF; metric < METRICS; metric++)
			moved[part->function][metric] += moved_part(part, metric);
	}
}
