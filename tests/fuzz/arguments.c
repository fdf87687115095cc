/* Text from command lines: a target's, with its secrets, and the limit of a budget. */
#include <stdlib.h>

#include "base/cursor.h"
#include "gate/budget.h"
#include "stream/secrets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The expression is left plain, since regcomp(3) is not ours. */
static void parse_limit(const char *limit)
{
	AUTO_FREE char *text = text_format("main=%.*s", (int)strcspn(limit, "="), limit);
	SCOPED(budgets) budgets = { 0 };

	error_destroy(
		budgets_parse(&(struct text_list){ (const char *[]){ text }, 1, 1 }, &budgets));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	SCOPED(buffer) words = { 0 };
	SCOPED(buffer) command = { 0 };
	SCOPED(buffer) masked = { 0 };

	buffer_add(&words, bytes, size);
	parse_limit(buffer_text(&words));
	for (struct cursor rest = cursor_over(buffer_text(&words), size + 1); cursor_left(&rest);)
		secrets_add_argument(&command, cursor_string(&rest));
	secrets_mask(&masked, buffer_text(&command));
	return 0;
}
