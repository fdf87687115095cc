#include "prof-record/sources/channel/label_table.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "prof-record/sources/channel/record.h"
#include "stream/catalog.h"

/* Each trace id makes a new set, so all are dropped when they take this much. */
enum { MAX_CATALOG_SIZE = 1 << 20 };

/* What one channel has said of a thread. A process has several if its libraries do not share. */
struct label_log {
	struct label_log *next;
	uint64_t channel;
	int64_t clock_offset;
	struct cursor current; /* the text that holds now */
	struct cursor later;   /* records whose time has not come */
	uint8_t records[];
};

struct label_table {
	const struct label_set *common;
	struct table logs; /* the first of each thread, by key_of() */
	struct catalog catalog;
	struct buffer text;
	struct buffer path;
	LIST_OF(struct label) draft;
};

static uint64_t key_of(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

struct label_table *label_table_create(const struct label_set *common)
{
	struct label_table *table = memory_allocate(1, sizeof(*table));

	table->common = common;
	return table;
}

static void destroy_logs(struct label_log *log)
{
	while (log) {
		AUTO_FREE struct label_log *first = log;

		log = first->next;
	}
}

void label_table_destroy(struct label_table *table)
{
	if (!table)
		return;
	TABLE_FOR_EACH(entry, &table->logs)
		destroy_logs(entry->pointer);
	table_deinit(&table->logs);
	buffer_deinit(&table->text);
	catalog_deinit(&table->catalog);
	buffer_deinit(&table->path);
	free(table->draft.items);
	free(table);
}

static struct label_log *create_log(const struct observed_labels *labels)
{
	struct label_log *log = memory_resize(NULL, 1, sizeof(*log) + labels->size);

	*log = (struct label_log){ .channel = labels->channel,
				   .clock_offset = labels->clock_offset,
				   .current = cursor_over(NULL, 0) };
	log->later = cursor_over(memcpy(log->records, labels->records, labels->size), labels->size);
	return log;
}

static void replace_log(struct label_table *table, uint64_t key,
			const struct observed_labels *labels)
{
	struct label_log *first = table_get(&table->logs, key);
	struct label_log **link = &first;

	while (*link && (*link)->channel != labels->channel)
		link = &(*link)->next;
	if (*link) {
		AUTO_FREE struct label_log *old = *link;

		*link = old->next;
	}
	if (labels->size) {
		struct label_log *log = create_log(labels);

		log->next = *link;
		*link = log;
	}
	if (first)
		table_put(&table->logs, key, first);
	else
		table_remove(&table->logs, key);
}

static void forget_process(struct label_table *table, int32_t pid)
{
	SCOPED(table) before = table->logs;

	table->logs = (struct table){ 0 };
	TABLE_FOR_EACH(entry, &before) {
		if (entry->key >> 32 == (uint32_t)pid)
			destroy_logs(entry->pointer);
		else
			table_put(&table->logs, entry->key, entry->pointer);
	}
}

void label_table_apply(struct label_table *table, const struct observation *observation)
{
	if (observation->type == OBSERVED_LABELS)
		replace_log(table, key_of(observation->pid, observation->tid),
			    &observation->labels);
	if (observation->type == OBSERVED_EXEC)
		forget_process(table, observation->pid);
}

static void advance(struct label_log *log, int64_t time)
{
	struct channel_record record;

	for (struct cursor rest = log->later;
	     channel_record_read(&rest, &record) && record.time - log->clock_offset <= time;) {
		log->current = record.body;
		log->later = rest;
	}
}

/* Drafts the labels of `text`, and adds its regions to the path. Returns the innermost region. */
static const char *draft_text(struct label_table *table, struct cursor text)
{
	const char *region = NULL;

	while (cursor_left(&text)) {
		const char *key = cursor_string(&text);
		const char *value = cursor_string(&text);

		if (text.failed)
			break;
		if (*key) {
			*PUSH(&table->draft) = (struct label){ key, value };
			continue;
		}
		buffer_add_text(&table->path, region ? "/" : "");
		buffer_add_text(&table->path, value);
		region = value;
	}
	return region;
}

static void draft_own(struct label_table *table, const struct label_set *known)
{
	for (size_t i = 0; known && i < known->count; i++)
		*PUSH(&table->draft) = known->labels[i];
	for (size_t i = 0; table->common && i < table->common->count; i++)
		*PUSH(&table->draft) = table->common->labels[i];
}

static struct thread_labels labels_of_text(struct label_table *table, const struct buffer *text,
					   const struct label_set *known)
{
	if (table->catalog.arena.size > MAX_CATALOG_SIZE)
		catalog_deinit(&table->catalog);
	table->draft.count = table->path.size = 0;
	/* First so that there is room for them, and last so that a target cannot change them. */
	draft_own(table, known);
	const char *region = draft_text(table, cursor_over(text->bytes, text->size));
	if (region)
		*PUSH(&table->draft) = (struct label){ LABEL_REGION, region };
	if (region && table->path.size > strlen(region))
		*PUSH(&table->draft) =
			(struct label){ LABEL_REGION_PATH, buffer_text(&table->path) };
	draft_own(table, known);
	return (struct thread_labels){
		.set = catalog_labels(&table->catalog, table->draft.items, table->draft.count),
		.is_in_region = region != NULL,
	};
}

struct thread_labels label_table_find(struct label_table *table, const struct thread *thread,
				      int64_t time, const struct label_set *known)
{
	struct label_log *log = table_get(&table->logs, key_of(thread->pid, thread->tid));
	struct buffer *text = &table->text;

	if (!log && !(known && table->common))
		return (struct thread_labels){ .set = known ? known : table->common };
	for (text->size = 0; log; log = log->next) {
		advance(log, time);
		buffer_add(text, log->current.next, cursor_left(&log->current));
	}
	return labels_of_text(table, text, known);
}
