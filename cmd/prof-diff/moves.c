/*
 * A call is unsettled if only one side makes it. Its host is the nearest caller that both sides
 * have. A host's own time and its unsettled calls are a pool, within which time is free to move: no
 * function is charged with more of a change there than the pool as a whole has shown.
 */
#include "prof-diff/moves.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"

struct pool {
	size_t host;
	double *series;
	double change; /* 0 unless it is significant */
};

/* What one function weighs in one pool. */
struct stake {
	const struct pool *pool;
	size_t function;
	double means[METRICS][SIDES];
};

struct mover {
	const struct tally *tally;
	struct arena arena;
	struct table calls;   /* the means of each, by caller and callee */
	struct table pools;   /* by host */
	struct table stakes;  /* by host and function */
	struct pool **enters; /* by node: the pool, if the node is an unsettled call of its host */
};

static void mover_deinit(struct mover *mover)
{
	arena_deinit(&mover->arena);
	table_deinit(&mover->calls);
	table_deinit(&mover->pools);
	table_deinit(&mover->stakes);
}

static void *find_or_add(struct mover *mover, struct table *table, uint64_t key, size_t size)
{
	void *found = table_get(table, key);

	if (!found) {
		found = arena_allocate(&mover->arena, 1, size);
		table_put(table, key, found);
	}
	return found;
}

static double *call_means(struct mover *mover, size_t node)
{
	const struct node *nodes = mover->tally->study->nodes.items;
	uint64_t key = hash_number(nodes[nodes[node].caller].function, nodes[node].function);

	return find_or_add(mover, &mover->calls, key, SIDES * sizeof(double));
}

static void find_pools(struct mover *mover)
{
	const struct tally *tally = mover->tally;
	const struct study *study = tally->study;

	for (size_t i = 1; i < study->nodes.count; i++)
		for (enum side side = BASE; side < SIDES; side++)
			call_means(mover, i)[side] += tally->node_means[i][INCLUSIVE][side];
	for (size_t i = 1; i < study->nodes.count; i++) {
		size_t host = study->nodes.items[study->nodes.items[i].caller].function;
		const double *host_means = tally->means[host][INCLUSIVE];

		if (host_means[BASE] == 0 || host_means[NEW] == 0 ||
		    !tally_is_one_sided(tally, call_means(mover, i)))
			continue;
		struct pool *pool = find_or_add(mover, &mover->pools, host, sizeof(*pool));
		pool->host = host;
		if (!pool->series)
			pool->series =
				arena_allocate(&mover->arena, study->runs.count, sizeof(double));
		mover->enters[i] = pool;
	}
}

static void measure_pools(struct mover *mover)
{
	const struct tally *tally = mover->tally;
	const struct study *study = tally->study;
	AUTO_FREE double(*weights)[METRICS] = memory_allocate(study->nodes.count, sizeof(*weights));

	for (size_t run = 0; run < study->runs.count; run++) {
		study_spread(study, &study->runs.items[run], tally->method->shares, weights);
		for (size_t i = 0; i < study->nodes.count; i++) {
			struct pool *own = table_get(&mover->pools, study->nodes.items[i].function);

			if (own)
				own->series[run] += weights[i][SELF];
			if (mover->enters[i])
				mover->enters[i]->series[run] += weights[i][INCLUSIVE];
		}
	}
	TABLE_FOR_EACH(entry, &mover->pools) {
		struct pool *pool = entry->pointer;
		struct estimate estimate =
			estimate_change(study, tally->method, pool->series, tally->tests);

		if (fabs(estimated_change(&estimate)) > estimate.margin)
			pool->change = estimated_change(&estimate);
	}
}

static void add_stake(struct mover *mover, const struct pool *pool, size_t node, enum metric metric)
{
	size_t function = mover->tally->study->nodes.items[node].function;
	struct stake *stake = find_or_add(mover, &mover->stakes, hash_number(pool->host, function),
					  sizeof(*stake));

	stake->pool = pool;
	stake->function = function;
	for (enum side side = BASE; side < SIDES; side++)
		stake->means[metric][side] += mover->tally->node_means[node][metric][side];
}

/* A node is in the pool of the nearest unsettled call above it, and a host's in its own too. */
static void find_stakes(struct mover *mover)
{
	const struct study *study = mover->tally->study;
	const struct pool **within =
		arena_allocate(&mover->arena, study->nodes.count, sizeof(*within));

	for (size_t i = 1; i < study->nodes.count; i++) {
		const struct node *node = &study->nodes.items[i];
		const struct pool *own = table_get(&mover->pools, node->function);

		within[i] = mover->enters[i] ? mover->enters[i] : within[node->caller];
		if (own)
			add_stake(mover, own, i, SELF);
		if (within[i] && within[i] != own)
			add_stake(mover, within[i], i, SELF);
		if (within[i] && node->outermost)
			add_stake(mover, within[i], i, INCLUSIVE);
	}
}

static double moved_part(const struct stake *stake, enum metric metric)
{
	const double *means = stake->means[metric];
	double change = means[NEW] - means[BASE];
	double shown = stake->pool->change;

	/* What merely hangs below a renamed caller on both sides answers for itself. */
	if (stake->function != stake->pool->host && means[BASE] > 0 && means[NEW] > 0)
		return 0;
	return change - fmax(fmin(change, fmax(shown, 0)), fmin(shown, 0));
}

void find_moves(const struct tally *tally, double (*moved)[METRICS])
{
	SCOPED(mover) mover = { .tally = tally };

	mover.enters =
		arena_allocate(&mover.arena, tally->study->nodes.count, sizeof(*mover.enters));
	find_pools(&mover);
	if (mover.pools.count == 0)
		return;
	measure_pools(&mover);
	find_stakes(&mover);
	TABLE_FOR_EACH(entry, &mover.stakes) {
		const struct stake *stake = entry->pointer;

		for (enum metric metric = SELF; metric < METRICS; metric++)
			moved[stake->function][metric] += moved_part(stake, metric);
	}
}
