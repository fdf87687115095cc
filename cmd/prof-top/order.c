/* The order of rows. Equal costs go by name, so that equal profiles read alike. */
#include <stdlib.h>

#include "ranking.h"

static const char *function_name_of(const struct subject *subject)
{
	return subject->function ? subject->function->name : NULL;
}

static int compare_subjects(const void *left, const void *right)
{
	const struct subject *first = &(*(const struct row *const *)left)->subject;
	const struct subject *second = &(*(const struct row *const *)right)->subject;

	return compare_texts(function_name_of(first), function_name_of(second)) ?:
		       compare_texts(first->module, second->module)		?:
		       compare_texts(first->file, second->file)			?:
		       COMPARE(first->line, second->line)			?:
		       compare_texts(first->name, second->name)			?:
		       compare_texts(first->value, second->value);
}

static int compare_costs(const void *left, const void *right, void *ordering)
{
	const struct tally *first = &(*(const struct row *const *)left)->tally;
	const struct tally *second = &(*(const struct row *const *)right)->tally;
	int self = COMPARE(second->self.weight, first->self.weight);
	int total = COMPARE(second->total.weight, first->total.weight);

	if (total && (!self || *(const enum ordering *)ordering == SORT_TOTAL))
		return total;
	return self ? self : compare_subjects(left, right);
}

static void sort_by_cost(struct rows *rows, enum ordering ordering)
{
	if (rows->count > 1)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_costs, &ordering);
}

void ranking_sort(struct ranking *ranking, enum ordering ordering)
{
	sort_by_cost(&ranking->rows, ordering);
	for (size_t i = 0; i < ranking->rows.count; i++) {
		struct row *row = ranking->rows.items[i];

		sort_by_cost(&row->callers, SORT_TOTAL);
		sort_by_cost(&row->callees, SORT_TOTAL);
		SORT_LIST(&row->lines, compare_subjects);
	}
}
