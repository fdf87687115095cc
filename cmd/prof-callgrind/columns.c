#include "columns.h"

#include <stdlib.h>

static int compare_columns(const void *left, const void *right)
{
	const struct column *first = left, *second = right;

	return COMPARE(second->weight, first->weight) ?:
		       COMPARE(first->thread->tid, second->thread->tid);
}

static void weigh_threads(struct columns *columns, const struct profile *profile)
{
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		size_t index = table_index(&columns->numbers, stack->thread->fingerprint);

		if (index == columns->list.count)
			*PUSH(&columns->list) = (struct column){ stack->thread, 0 };
		columns->list.items[index].weight += stack->weight;
	}
}

void columns_init(struct columns *columns, const struct profile *profile)
{
	*columns = (struct columns){ 0 };
	weigh_threads(columns, profile);

	struct column *items = columns->list.items;
	size_t count = columns->list.count;
	SORT(items, count, compare_columns);
	for (size_t i = 0; i < count; i++)
		table_put_number(&columns->numbers, items[i].thread->fingerprint,
				 i < MAX_THREAD_COLUMNS ? i + 1 : MAX_THREAD_COLUMNS);
	if (count <= MAX_THREAD_COLUMNS)
		return;
	items[MAX_THREAD_COLUMNS - 1].thread = NULL;
	for (size_t i = MAX_THREAD_COLUMNS; i < count; i++)
		items[MAX_THREAD_COLUMNS - 1].weight += items[i].weight;
	columns->list.count = MAX_THREAD_COLUMNS;
}

void columns_deinit(struct columns *columns)
{
	free(columns->list.items);
	table_deinit(&columns->numbers);
}
