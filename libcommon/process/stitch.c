#include "process/stitch.h"

#include <stdlib.h>

/* Callers that change more often than once in DOUBT_A_CHANGE stitches are not believed. */
enum { DOUBT_A_CHANGE = 8, MAX_DOUBT = 64 };

void stitch_history_deinit(struct stitch_history *history)
{
	free(history->callers.items);
}

/* Where no frame lies in both copies, as within one large array, all their bytes must agree. */
static bool copies_agree(const struct stack_memory *stack)
{
	struct cursor overlap = stack_copy_at(&stack->first, stack->second.address);
	size_t size = cursor_left(&overlap);

	if (stack->agreements || stack->disagreements)
		return !stack->disagreements;
	return size <= stack->second.size && memcmp(overlap.next, stack->second.bytes, size) == 0;
}

/* Keeps the walk's callers beyond the first copy. Returns whether the last ones were others. */
static bool replace_callers(struct stitch_history *history, const struct walk *walk,
			    const struct stack_copy *first)
{
	size_t old_count = history->callers.count;
	bool differ = false;

	history->callers.count = 0;
	for (size_t i = walk->depth; i-- && walk->frames[i].sp - first->address > first->size;) {
		size_t index = history->callers.count;

		differ |= index < old_count && history->callers.items[index] != walk->frames[i].pc;
		*PUSH(&history->callers) = walk->frames[i].pc;
	}
	return differ;
}

/*
 * A recursion looks the same under any root, so copies that agree prove little. A change of callers
 * lies between two readings, and a sample must be near the second to be likely to follow it. The
 * more often they change, the likelier they are to have changed and changed back.
 */
bool stitch_is_credible(struct stitch_history *history, const struct walk *walk,
			const struct stack_memory *stack, int64_t sampled_at, int64_t continued_at)
{
	if (walk->end == WALK_OUT_OF_RULES || !copies_agree(stack))
		return false;
	if (replace_callers(history, walk, &stack->first)) {
		history->unsure_until = continued_at - (continued_at - history->read_at) / 4;
		history->doubt = LESSER(history->doubt + DOUBT_A_CHANGE, MAX_DOUBT);
	} else if (history->doubt) {
		history->doubt--;
	}
	history->read_at = continued_at;
	return history->doubt <= DOUBT_A_CHANGE && sampled_at >= history->unsure_until;
}
