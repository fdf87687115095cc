#include "arguments.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/installation.h"

void arguments_add(struct arguments *arguments, const char *format, ...)
{
	RESERVE(arguments->items, arguments->capacity, arguments->count + 2);
	arguments->items[arguments->count++] = FORMATTED(format);
	arguments->items[arguments->count] = NULL;
}

void arguments_extend(struct arguments *arguments, char *const *texts)
{
	for (; texts && *texts; texts++)
		arguments_add(arguments, "%s", *texts);
}

void arguments_init(struct arguments *arguments, const char *command, const char *output,
		    bool quiet)
{
	AUTO_FREE char *path = installed_command(command);

	*arguments = (struct arguments){ 0 };
	arguments_add(arguments, "%s", path);
	arguments_add(arguments, "--output=%s", output);
	if (quiet)
		arguments_add(arguments, "--quiet");
}

void arguments_deinit(struct arguments *arguments)
{
	for (size_t i = 0; i < arguments->count; i++)
		free(arguments->items[i]);
	free(arguments->items);
}
