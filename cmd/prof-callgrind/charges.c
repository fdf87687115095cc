#include "charges.h"

#include <stdlib.h>

/* Each batch costs a walk over all the stacks, so a batch grows with the profile. */
enum { MIN_BATCH_LIMIT = 800000, CALLS_PER_CHARGE = 6 };

struct charges_builder {
	struct charges *charges;
	const struct sites *sites;
	struct table numbers;	      /* of the charges, for table_index() */
	const struct stack **entered; /* by routine: the last stack that has called it */
	LIST_OF(const struct source_site *) path;
};

static void charges_builder_deinit(struct charges_builder *builder)
{
	table_deinit(&builder->numbers);
	free(builder->entered);
	free(builder->path.items);
}

/* No hash: each part has bits of its own. A profile with 2^28 sites would not fit in memory. */
static uint64_t charge_key(const struct sites *sites, const struct source_site *site,
			   const struct routine *callee, uint32_t column)
{
	_Static_assert(MAX_THREAD_COLUMNS < 1 << 7, "a column must fit its bits of the key");
	return (uint64_t)column << 57 | (uint64_t)(callee ? callee->index + 1 : 0) << 29 |
	       (uint64_t)(site - sites->items);
}

static struct site_charge *find_charge(struct charges_builder *builder,
				       const struct source_site *site, const struct routine *callee,
				       uint32_t column)
{
	struct charges *charges = builder->charges;
	size_t index =
		table_index(&builder->numbers, charge_key(builder->sites, site, callee, column));

	if (index == charges->count)
		*PUSH(charges) = (struct site_charge){ site, callee, .column = column };
	return &charges->items[index];
}

/* Lists the stack's sites from its leaf to the one that calls every root. */
static void trace_sites(struct charges_builder *builder, const struct stack *stack)
{
	const struct sites *sites = builder->sites;

	builder->path.count = 0;
	for (const struct call *call = stack->leaf; call; call = call->caller)
		for (size_t i = 0; i < call->location->function_count; i++)
			*PUSH(&builder->path) =
				&sites->items[sites->firsts[call->location->index] + i];
	*PUSH(&builder->path) = &sites->items[0];
}

static bool is_in_batch(const struct charges *charges, const struct source_site *site)
{
	return site->routine_index - charges->first_routine < charges->routine_count;
}

static void charge_stack(struct charges_builder *builder, const struct stack *stack,
			 uint32_t column)
{
	trace_sites(builder, stack);
	const struct source_site **path = builder->path.items;

	for (size_t i = builder->path.count - 1; i > 0; i--)
		if (is_in_batch(builder->charges, path[i]))
			table_prefetch(&builder->numbers, charge_key(builder->sites, path[i],
								     path[i - 1]->routine, column));
	for (size_t i = builder->path.count - 1; i > 0; i--) {
		const struct source_site *callee = path[i - 1];

		if (is_in_batch(builder->charges, path[i])) {
			struct site_charge *charge =
				find_charge(builder, path[i], callee->routine, column);

			charge->calls += stack->count;
			if (builder->entered[callee->routine_index] != stack)
				cost_add(&charge->cost, stack_cost(stack));
		}
		builder->entered[callee->routine_index] = stack;
	}
	if (is_in_batch(builder->charges, path[0]))
		cost_add(&find_charge(builder, path[0], NULL, column)->cost, stack_cost(stack));
}

static size_t callee_rank(const struct site_charge *charge, UNUSED const struct sites *sites)
{
	return charge->callee ? charge->callee->index + 1 : 0;
}

static size_t site_rank(const struct site_charge *charge, const struct sites *sites)
{
	return (size_t)(charge->site - sites->items);
}

static size_t routine_rank(const struct site_charge *charge, UNUSED const struct sites *sites)
{
	return charge->site->routine_index;
}

/* A counting sort, which keeps the order of equals. No rank is above the number of sites. */
static void sort_by(struct charges *charges, struct site_charge **spare, const struct sites *sites,
		    size_t (*rank)(const struct site_charge *charge, const struct sites *sites))
{
	AUTO_FREE size_t *places = memory_allocate(sites->count + 2, sizeof(*places));
	struct site_charge *unsorted = charges->items;

	for (size_t i = 0; i < charges->count; i++)
		places[rank(&unsorted[i], sites) + 1]++;
	for (size_t i = 1; i <= sites->count; i++)
		places[i] += places[i - 1];
	for (size_t i = 0; i < charges->count; i++)
		(*spare)[places[rank(&unsorted[i], sites)]++] = unsorted[i];
	charges->items = *spare;
	*spare = unsorted;
}

static void sort_charges(struct charges *charges, const struct sites *sites)
{
	AUTO_FREE struct site_charge *spare = memory_allocate(charges->count, sizeof(*spare));

	sort_by(charges, &spare, sites, callee_rank);
	sort_by(charges, &spare, sites, site_rank);
	sort_by(charges, &spare, sites, routine_rank);
	charges->capacity = charges->count;
}

static size_t batch_limit(const struct profile *profile)
{
	return MAX(profile->calls.count / CALLS_PER_CHARGE, MIN_BATCH_LIMIT);
}

/* Returns false if the batch is too large, and should have fewer routines. */
static bool charge_stacks(struct charges *charges, const struct profile *profile,
			  const struct sites *sites, const struct columns *columns)
{
	SCOPED(charges_builder) builder = {
		.charges = charges,
		.sites = sites,
		.entered = memory_allocate(sites->routine_count, sizeof(*builder.entered)),
	};

	charges->count = 0;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		charge_stack(&builder, stack, columns_find(columns, stack->thread));
		if (charges->count > batch_limit(profile) && charges->routine_count > 1)
			return false;
	}
	return true;
}

bool charges_next(struct charges *charges, const struct profile *profile, const struct sites *sites,
		  const struct columns *columns)
{
	charges->first_routine += charges->routine_count;
	if (charges->first_routine >= sites->routine_count)
		return false;
	if (charges->first_routine == 0)
		charges->routine_count = sites->routine_count;
	else if (charges->count < batch_limit(profile) / 2)
		charges->routine_count *= 2;
	while (!charge_stacks(charges, profile, sites, columns))
		charges->routine_count = (charges->routine_count + 1) / 2;
	sort_charges(charges, sites);
	return true;
}

void charges_deinit(struct charges *charges)
{
	free(charges->items);
}
