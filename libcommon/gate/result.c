#include "gate/result.h"

#include <stdlib.h>

void gate_result_deinit(struct gate_result *result)
{
	free(result->changes.items);
	free(result->budgets.items);
	free(result->doubts.items);
	free(result->notes.items);
	arena_deinit(&result->arena);
}

__attribute__((format(printf, 2, 0))) static const char *
keep_text(struct gate_result *result, const char *format, va_list arguments)
{
	SCOPED(buffer) text = { 0 };

	buffer_vprintf(&text, format, arguments);
	return arena_copy_text(&result->arena, buffer_text(&text), text.size);
}

void result_doubt(struct gate_result *result, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	*PUSH(&result->doubts) = keep_text(result, format, arguments);
	va_end(arguments);
}

void result_note(struct gate_result *result, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	*PUSH(&result->notes) = keep_text(result, format, arguments);
	va_end(arguments);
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
