#include "charges.h"

#include <stdlib.h>

/* Each batch costs a walk over all the stacks, so a batch grows with the profile. */
enum { MIN_BATCH_LIMIT = 800000, CALLS_PER_CHARGE = 6 };

struct batch_builder {
	struct charges *charges;
	struct table numbers;	      /* of the charges, for table_index() */
	const struct stack **entered; /* by function: the last stack that has called it */
	LIST_OF(const struct source_site *) path;
};

/*
 * A call is placed at its return address. KCachegrind shows no assembly for an address within an
 * instruction, and where the call instruction begins is not known.
 */
static void add_sites(struct charges *charges, const struct location *location)
{
	const struct frame *frame = location->frame;

	charges->first_sites[location->index] = charges->sites.count;
	for (size_t i = 0; i < location->function_count; i++) {
		const struct function *function = location->functions[i];
		uint64_t *start = &charges->starts[function->index + 1];
		struct symbol symbol = frame_function(frame, i);
		bool has_line = symbol.file && symbol.line;

		if (!*start && !frame_function_is_inlined(frame, i))
			*start = frame->function_start;
		*PUSH(&charges->sites) = (struct source_site){
			.file = has_line ? symbol.file : function->file,
			.address = frame->address,
			.line = has_line ? symbol.line : 0,
			.function = (uint32_t)function->index + 1,
		};
	}
}

void charges_init(struct charges *charges, const struct profile *profile,
		  const struct columns *columns)
{
	*charges = (struct charges){
		.profile = profile,
		.columns = columns,
		.first_sites = memory_allocate(profile->locations.count, sizeof(size_t)),
		.starts = memory_allocate(profile->functions.count + 1, sizeof(uint64_t)),
	};
	*PUSH(&charges->sites) = (struct source_site){ 0 };
	for (size_t i = 0; i < profile->locations.count; i++)
		add_sites(charges, profile->locations.items[i]);
}

void charges_deinit(struct charges *charges)
{
	free(charges->sites.items);
	free(charges->first_sites);
	free(charges->starts);
	free(charges->batch.items);
}

static void batch_builder_deinit(struct batch_builder *builder)
{
	table_deinit(&builder->numbers);
	free(builder->entered);
	free(builder->path.items);
}

/* No hash: each part has bits of its own. A profile with 2^28 sites would not fit in memory. */
static uint64_t charge_key(const struct charges *charges, const struct source_site *site,
			   uint32_t callee, uint32_t column)
{
	_Static_assert(MAX_THREAD_COLUMNS < 1 << 7, "a column must fit its bits of the key");
	return (uint64_t)column << 57 | (uint64_t)callee << 29 |
	       (uint64_t)(site - charges->sites.items);
}

static struct site_charge *find_charge(struct batch_builder *builder,
				       const struct source_site *site, uint32_t callee,
				       uint32_t column)
{
	struct charges *charges = builder->charges;
	size_t index = table_index(&builder->numbers, charge_key(charges, site, callee, column));

	if (index == charges->batch.count)
		*PUSH(&charges->batch) =
			(struct site_charge){ { callee, (uint32_t)(site - charges->sites.items),
						site->function },
					      .column = column };
	return &charges->batch.items[index];
}

static bool is_in_batch(const struct charges *charges, const struct source_site *site)
{
	return site->function - charges->first_function < charges->function_count;
}

static void charge_stack(struct batch_builder *builder, const struct stack *stack)
{
	const struct charges *charges = builder->charges;
	const struct source_site *sites = charges->sites.items;
	uint32_t column = columns_find(charges->columns, stack->thread);

	builder->path.count = 0;
	for (const struct call *call = stack->leaf; call; call = call->caller)
		for (size_t i = 0; i < call->location->function_count; i++)
			*PUSH(&builder->path) =
				&sites[charges->first_sites[call->location->index] + i];
	*PUSH(&builder->path) = &sites[0];
	const struct source_site **path = builder->path.items;

	for (size_t i = builder->path.count - 1; i > 0; i--)
		if (is_in_batch(charges, path[i]))
			table_prefetch(&builder->numbers,
				       charge_key(charges, path[i], path[i - 1]->function, column));
	for (size_t i = builder->path.count - 1; i > 0; i--) {
		uint32_t callee = path[i - 1]->function;

		if (is_in_batch(charges, path[i])) {
			struct site_charge *charge = find_charge(builder, path[i], callee, column);

			charge->calls += stack->count;
			if (builder->entered[callee] != stack)
				cost_add(&charge->cost, stack_cost(stack));
		}
		builder->entered[callee] = stack;
	}
	if (is_in_batch(charges, path[0]))
		cost_add(&find_charge(builder, path[0], 0, column)->cost, stack_cost(stack));
}

/* A radix sort, with a pass for each key. No key is above the number of sites. */
static void sort_batch(struct charges *charges)
{
	size_t count = charges->batch.capacity = charges->batch.count;
	AUTO_FREE struct site_charge *spare = memory_allocate(count, sizeof(*spare));

	for (size_t key = 0; key < KEY_COUNT; key++) {
		AUTO_FREE size_t *places =
			memory_allocate(charges->sites.count + 2, sizeof(*places));
		struct site_charge *unsorted = charges->batch.items;

		for (size_t i = 0; i < count; i++)
			places[unsorted[i].keys[key] + 1]++;
		for (size_t i = 1; i <= charges->sites.count; i++)
			places[i] += places[i - 1];
		for (size_t i = 0; i < count; i++)
			spare[places[unsorted[i].keys[key]]++] = unsorted[i];
		charges->batch.items = spare;
		spare = unsorted;
	}
}

/* Returns false if the batch passes `limit`, and should have fewer functions. */
static bool charge_stacks(struct charges *charges, size_t limit)
{
	const struct profile *profile = charges->profile;
	SCOPED(batch_builder) builder = {
		.charges = charges,
		.entered = memory_allocate(profile->functions.count + 1, sizeof(*builder.entered)),
	};

	charges->batch.count = 0;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		charge_stack(&builder, &profile->stacks.items[i]);
		if (charges->batch.count > limit && charges->function_count > 1)
			return false;
	}
	return true;
}

bool charges_next(struct charges *charges)
{
	const struct profile *profile = charges->profile;
	size_t limit = MAX(profile->calls.count / CALLS_PER_CHARGE, MIN_BATCH_LIMIT);

	charges->first_function += charges->function_count;
	if (charges->first_function > profile->functions.count)
		return false;
	if (charges->first_function == 0)
		charges->function_count = profile->functions.count + 1;
	else if (charges->batch.count < limit / 2)
		charges->function_count *= 2;
	while (!charge_stacks(charges, limit))
		charges->function_count = (charges->function_count + 1) / 2;
	sort_batch(charges);
	return true;
}
