#include "process/labels.h"

#include "observation/channel_record.h"

#define LABEL_REGION "region"	    /* the innermost */
#define LABEL_REGION_PATH "regions" /* where they nest: all, with slashes between */

/* Each trace id makes a new set, so all are dropped when they take this much. */
enum { MAX_CATALOG_SIZE = 1 << 20 };

struct label_log {
	struct label_log *next;
	uint64_t channel;
	int64_t clock_offset;
	struct cursor current; /* the text that holds now */
	struct cursor later;   /* records whose time has not come */
	uint8_t records[];
};

static void remove_log(struct label_log **link)
{
	AUTO_FREE struct label_log *log = *link;

	*link = log->next;
}

void label_logs_clear(struct label_log **first)
{
	while (*first)
		remove_log(first);
}

void label_logs_update(struct label_log **first, const struct observed_labels *labels)
{
	struct label_log **link = first;

	while (*link && (*link)->channel != labels->channel)
		link = &(*link)->next;
	if (*link)
		remove_log(link);
	if (!labels->size)
		return;

	struct label_log *log = memory_resize(NULL, 1, sizeof(*log) + labels->size);

	*log = (struct label_log){ .next = *link,
				   .channel = labels->channel,
				   .clock_offset = labels->clock_offset,
				   .current = cursor_over(NULL, 0) };
	log->later = cursor_over(memcpy(log->records, labels->records, labels->size), labels->size);
	*link = log;
}

void label_draft_deinit(struct label_draft *draft)
{
	free(draft->labels.items);
	buffer_deinit(&draft->text);
	buffer_deinit(&draft->path);
	catalog_deinit(&draft->catalog);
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

/* Adds the labels of the draft's text, and its regions to the path. Returns the innermost. */
static const char *add_text(struct label_draft *draft)
{
	struct cursor text = cursor_over(draft->text.bytes, draft->text.size);
	const char *region = NULL;

	while (cursor_left(&text)) {
		const char *key = cursor_string(&text);
		const char *value = cursor_string(&text);

		if (text.failed)
			break;
		if (*key) {
			*PUSH(&draft->labels) = (struct label){ key, value };
			continue;
		}
		buffer_add_text(&draft->path, region ? "/" : "");
		buffer_add_text(&draft->path, value);
		region = value;
	}
	return region;
}

bool label_draft_add_logs(struct label_draft *draft, struct label_log *logs, int64_t time)
{
	size_t own_count = draft->labels.count;

	draft->text.size = draft->path.size = 0;
	for (struct label_log *log = logs; log; log = log->next) {
		advance(log, time);
		buffer_add(&draft->text, log->current.next, cursor_left(&log->current));
	}

	const char *region = add_text(draft);

	if (region)
		*PUSH(&draft->labels) = (struct label){ LABEL_REGION, region };
	if (region && draft->path.size > strlen(region))
		*PUSH(&draft->labels) =
			(struct label){ LABEL_REGION_PATH, buffer_text(&draft->path) };

	/* The first keys get the room and the last value wins, so the recorder's own come twice. */
	for (size_t i = 0; i < own_count; i++) {
		struct label own = draft->labels.items[i];

		*PUSH(&draft->labels) = own;
	}
	return region;
}

const struct label_set *label_draft_finish(struct label_draft *draft)
{
	size_t count = draft->labels.count;

	if (draft->catalog.arena.size > MAX_CATALOG_SIZE)
		catalog_deinit(&draft->catalog);
	draft->labels.count = 0;
	return count ? catalog_labels(&draft->catalog, draft->labels.items, count) : NULL;
}

const char *container_of_cgroup(const char *path, struct catalog *catalog)
{
	enum { ID_SIZE = 64, SHORT_ID_SIZE = 12 };
	static const char *const prefixes[] = { "/lxc.payload.", "/machine-", "/systemd-nspawn@" };
	const char *id = NULL;

	/* Where containers nest, the last is the innermost. */
	for (const char *rest = path; *rest; rest++) {
		size_t digits = strspn(rest, "0123456789abcdef");

		if (digits == ID_SIZE)
			id = rest;
		rest += digits ? digits - 1 : 0;
	}
	if (id)
		return catalog_text_from(catalog, id, SHORT_ID_SIZE);

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const char *name = strstr(path, prefixes[i]);

		if (name) {
			name += strlen(prefixes[i]);
			return catalog_text_from(catalog, name, strcspn(name, i ? "./" : "/"));
		}
	}
	return NULL;
}
