#include "columns.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/escape.h"
#include "profile/summary.h"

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

void columns_add_threads(struct columns *columns, const struct profile *profile)
{
	weigh_threads(columns, profile);

	struct column *items = columns->list.items;
	size_t count = columns->list.count;
	SORT(items, count, compare_columns);
	for (size_t i = 0; i < count; i++)
		table_put_number(&columns->numbers, items[i].thread->fingerprint,
				 MIN(i + 1, MAX_THREAD_COLUMNS));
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

/* An event's name is one word, and `prefix` keeps it unique. Its title can be any text. */
static void add_event(struct buffer *text, struct buffer *names, const char *prefix,
		      const char *word, const char *title)
{
	size_t start = names->size;

	buffer_printf(names, " %s", prefix);
	for (; *word; word++)
		buffer_add_byte(names, isalnum((uint8_t)*word) ? (uint8_t)*word : '_');
	buffer_printf(text, "event:%s : ", buffer_text(names) + start);
	escape_printable(text, title);
	buffer_add_byte(text, '\n');
}

void columns_describe(const struct columns *columns, const struct profile *profile,
		      struct buffer *text)
{
	static const char *const times[] = {
		[MODE_UNKNOWN] = "Time (ns)",
		[MODE_CPU] = "CPU time (ns)",
		[MODE_WALL] = "Wall-clock time (ns)",
	};
	const struct header *header = &profile->header;
	SCOPED(buffer) names = { 0 };

	if (profile_is_weighted(profile) && header_weighs_time(header))
		add_event(text, &names, "Nanoseconds", "", times[header->mode]);
	else if (profile_is_weighted(profile))
		add_event(text, &names, "Weight_", header->unit, header->event ?: header->unit);
	add_event(text, &names, "Samples", "", "Samples");
	for (size_t i = 0; i < columns->list.count; i++) {
		const struct thread *thread = columns->list.items[i].thread;
		AUTO_FREE char *prefix = text_format("T%zu_", i + 1);
		SCOPED(buffer) name = { 0 };

		if (thread)
			profile_describe_thread(profile, thread, &name);
		if (name.size == 0)
			buffer_add_text(&name, thread ? "unknown thread" : "other threads");
		add_event(text, &names, prefix, buffer_text(&name), buffer_text(&name));
	}
	buffer_printf(text, "events:%s\n", buffer_text(&names));
}
