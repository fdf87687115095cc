#include "arguments.h"

#include <stdlib.h>

#include "base/buffer.h"

void arguments_add(struct arguments *arguments, const char *format, ...)
{
	struct buffer text = { 0 };
	va_list values;

	va_start(values, format);
	buffer_vprintf(&text, format, values);
	va_end(values);
	RESERVE(arguments->items, arguments->capacity, arguments->count + 2);
	arguments->items[arguments->count++] = buffer_take_text(&text);
	arguments->items[arguments->count] = NULL;
}

void arguments_extend(struct arguments *arguments, char *const *texts)
{
	for (; texts && *texts; texts++)
		arguments_add(arguments, "%s", *texts);
}

void arguments_init(struct arguments *arguments, const char *command)
{
	AUTO_FREE char *own = realpath("/proc/self/exe", NULL);

	*arguments = (struct arguments){ 0 };
	arguments_add(arguments, "%.*s%s", own ? (int)(text_basename(own) - own) : 0,
		      own ? own : "", command);
}

void arguments_deinit(struct arguments *arguments)
{
	for (size_t i = 0; i < arguments->count; i++)
		free(arguments->items[i]);
	free(arguments->items);
}
