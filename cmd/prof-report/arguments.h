/* Command lines in the making. */
#pragma once

#include "base/error.h"

/* Texts that the list owns. `items` ends with NULL, unless it is NULL. A zeroed list is empty. */
struct arguments {
	char **items;
	size_t count;
	size_t capacity;
};

void arguments_add(struct arguments *arguments, const char *format, ...) PRINTF_LIKE(2);

/* `texts` is NULL, or ends with NULL. */
void arguments_extend(struct arguments *arguments, char *const *texts);

/* Begins with the path of one of our commands: that in the folder of this program. */
void arguments_init(struct arguments *arguments, const char *command);
void arguments_deinit(struct arguments *arguments);
