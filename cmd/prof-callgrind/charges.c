#include "charges.h"

#include <stdlib.h>

#include "base/hash.h"

struct ledger {
	struct charges *charges;
	const struct sites *sites;
	struct table numbers;	      /* of the charges, from 1 */
	const struct stack **entered; /* by routine: the last stack that has called it */
	const struct location **path;
};

static void ledger_deinit(struct ledger *ledger)
{
	table_deinit(&ledger->numbers);
	free(ledger->entered);
	free(ledger->path);
}

static struct charge *find_charge(struct ledger *ledger, const struct site *site,
				  const struct routine *callee, uint32_t column)
{
	struct charges *charges = ledger->charges;
	uint64_t key = hash_number(hash_number((uintptr_t)site, (uintptr_t)callee), column);
	uint64_t number = table_get_number(&ledger->numbers, key);

	if (!number) {
		*PUSH(charges) = (struct charge){ site, callee, .column = column };
		number = charges->count;
		table_put_number(&ledger->numbers, key, number);
	}
	return &charges->items[number - 1];
}

static void charge_stack(struct ledger *ledger, const struct stack *stack, uint32_t column)
{
	const struct sites *sites = ledger->sites;
	const struct site *caller = &sites->items[0];
	size_t depth = stack_path(stack, ledger->path);

	for (size_t i = 0; i < depth; i++) {
		const struct site *first = &sites->items[sites->firsts[ledger->path[i]->index]];

		for (size_t j = ledger->path[i]->function_count; j-- > 0;) {
			const struct routine *callee = first[j].routine;
			struct charge *charge = find_charge(ledger, caller, callee, column);

			charge->calls += stack->count;
			if (ledger->entered[callee->index] != stack)
				cost_add(&charge->cost, stack_cost(stack));
			ledger->entered[callee->index] = stack;
			caller = &first[j];
		}
	}
	cost_add(&find_charge(ledger, caller, NULL, column)->cost, stack_cost(stack));
}

static size_t callee_rank(const struct charge *charge, UNUSED const struct sites *sites)
{
	return charge->callee ? charge->callee->index + 1 : 0;
}

static size_t site_rank(const struct charge *charge, const struct sites *sites)
{
	return (size_t)(charge->site - sites->items);
}

static size_t routine_rank(const struct charge *charge, UNUSED const struct sites *sites)
{
	return charge->site->routine->index;
}

/* A counting sort, which keeps the order of equals. No rank is above the number of sites. */
static void sort_by(struct charges *charges, struct charge **spare, const struct sites *sites,
		    size_t (*rank)(const struct charge *charge, const struct sites *sites))
{
	AUTO_FREE size_t *places = memory_allocate(sites->count + 2, sizeof(*places));
	struct charge *unsorted = charges->items;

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
	AUTO_FREE struct charge *spare = memory_allocate(charges->count, sizeof(*spare));

	sort_by(charges, &spare, sites, callee_rank);
	sort_by(charges, &spare, sites, site_rank);
	sort_by(charges, &spare, sites, routine_rank);
	charges->capacity = charges->count;
}

void charges_init(struct charges *charges, const struct profile *profile, const struct sites *sites,
		  const struct columns *columns)
{
	SCOPED(ledger) ledger = {
		.charges = charges,
		.sites = sites,
		.entered = memory_allocate(sites->routine_count, sizeof(*ledger.entered)),
		.path = memory_allocate(MAX_STACK_DEPTH, sizeof(*ledger.path)),
	};

	*charges = (struct charges){ 0 };
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		charge_stack(&ledger, stack, columns_find(columns, stack->thread));
	}
	sort_charges(charges, sites);
}

void charges_deinit(struct charges *charges)
{
	free(charges->items);
}
