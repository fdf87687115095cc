#include "gate/result.h"

#include <stdlib.h>

#include "base/buffer.h"

void gate_result_deinit(struct gate_result *result)
{
	free(result->changes.items);
	free(result->budgets.items);
	free(result->doubts.items);
	free(result->notes.items);
	arena_deinit(&result->arena);
}

void result_doubt(struct gate_result *result, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	*PUSH(&result->doubts) = arena_text(&result->arena, text);
}

void result_note(struct gate_result *result, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	*PUSH(&result->notes) = arena_text(&result->arena, text);
}

enum verdict result_verdict(const struct gate_result *result)
{
	bool failed = false;

	for (size_t i = 0; i < result->changes.count; i++)
		failed |= result->changes.items[i].finding == FINDING_SLOWER;
	for (size_t i = 0; i < result->budgets.count; i++)
		failed |= result->budgets.items[i].verdict == VERDICT_REGRESSION;
	if (failed && !result->unsound)
		return VERDICT_REGRESSION;
	return result->doubts.count ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}
