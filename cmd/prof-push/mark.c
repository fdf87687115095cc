#include "mark.h"

#include "clickhouse/sip_hash.h"

void push_mark_deinit(struct push_mark *mark)
{
	catalog_deinit(&mark->texts);
	buffer_deinit(&mark->context);
}

static void take_first_row(struct push_mark *mark, const struct row_head *head)
{
	const uint64_t facts[] = { head->id, 0 }; /* the id alone gives that of a further piece */

	mark->head = *head;
	mark->head.id = sip_hash(facts, sizeof(facts));
	mark->head.host = catalog_text(&mark->texts, head->host);
	mark->head.backend = catalog_text(&mark->texts, head->backend);
	mark->head.context_id = 0;
	mark->head.context = &mark->context;
	buffer_add(&mark->context, head->context->bytes, head->context->size);
	mark->earlier = (struct time_range){ head->time, head->last };
}

static struct time_range join_ranges(struct time_range one, struct time_range other)
{
	return (struct time_range){ MIN(one.first, other.first), MAX(one.last, other.last) };
}

void push_mark_add_row(struct push_mark *mark, const struct row_head *head, uint64_t additions)
{
	const struct row_head *first = &mark->head;
	const struct time_range range = { head->time, head->last };

	if (mark->additions == 0)
		take_first_row(mark, head);
	mark->additions += additions;
	mark->has_several_hosts |= strcmp(head->host, first->host ? first->host : "") != 0;
	mark->has_several_shard_keys |= head->recording_id != first->recording_id ||
					head->time / SHARD_SECONDS != first->time / SHARD_SECONDS;
	mark->batch = mark->has_batch ? join_ranges(mark->batch, range) : range;
	mark->has_batch = true;
}

void push_mark_write(const struct push_mark *mark, uint16_t today, bool is_finished,
		     struct row_list *rows)
{
	struct row_head head = mark->head;

	if (mark->additions == 0)
		return;
	head.pushed = today;
	/* The push that has come furthest has the last word. */
	head.version = 2 * mark->additions + is_finished;
	head.partial = is_finished ? ROW_WHOLE : ROW_OF_UNFINISHED_PUSH;
	if (!is_finished) {
		struct time_range range = join_ranges(mark->earlier, mark->batch);

		head.last = range.last;
		head.period = range.last - range.first;
		head.host = mark->has_several_hosts ? NULL : head.host;
	}
	sample_row_write(rows, head, 0, NULL, 0);
}

void push_mark_end_batch(struct push_mark *mark)
{
	if (mark->has_batch)
		mark->earlier =
			mark->is_pipe ? mark->batch : join_ranges(mark->earlier, mark->batch);
	mark->has_batch = false;
}
