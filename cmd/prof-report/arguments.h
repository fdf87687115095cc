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

/* Begins a run of one of our commands, which is taken from the folder of this program. */
void arguments_init(struct arguments *arguments, const char *command, const char *output,
		    bool quiet);
void arguments_deinit(struct arguments *arguments);
