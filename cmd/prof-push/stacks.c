#include "stacks.h"

#include "clickhouse/sip_hash.h"

/* These bound the memory. What has been forgotten is sent again, which does no harm. */
enum { MAX_STACKS = 1000000, MAX_FRAMES = 500000 };

void stack_dictionary_deinit(struct stack_dictionary *dictionary)
{
	row_list_deinit(&dictionary->stack_rows);
	row_list_deinit(&dictionary->frame_rows);
	table_deinit(&dictionary->stack_ids);
	table_deinit(&dictionary->frame_ids);
	buffer_deinit(&dictionary->frame_content);
}

static uint64_t id_of(const struct buffer *content)
{
	uint64_t id = sip_hash(content->bytes, content->size);

	return id ? id : 1; /* a table cannot hold 0 */
}

static uint64_t frame_id(struct stack_dictionary *dictionary, const struct frame *frame)
{
	uint64_t id = table_get_number(&dictionary->frame_ids, frame->fingerprint);
	struct buffer *content = &dictionary->frame_content;

	if (id)
		return id;
	content->size = 0;
	frame_row_write(content, frame);
	id = id_of(content);
	if (dictionary->frame_ids.count >= MAX_FRAMES)
		table_deinit(&dictionary->frame_ids);
	table_put_number(&dictionary->frame_ids, frame->fingerprint, id);

	buffer_add_fixed(&dictionary->frame_rows.bytes, id, 8);
	buffer_add_fixed(&dictionary->frame_rows.bytes, dictionary->today, 2);
	row_binary_add_text(&dictionary->frame_rows.bytes, frame->name);
	buffer_add(&dictionary->frame_rows.bytes, content->bytes, content->size);
	row_list_end_row(&dictionary->frame_rows);
	return id;
}

static uint64_t add_stack(struct stack_dictionary *dictionary, const struct sample *sample)
{
	SCOPED(buffer) content = { 0 };

	buffer_add_uleb(&content, sample->depth);
	for (size_t i = 0; i < sample->depth; i++)
		buffer_add_fixed(&content, frame_id(dictionary, sample->frames[i]), 8);
	uint64_t id = id_of(&content);

	buffer_add_fixed(&dictionary->stack_rows.bytes, id, 8);
	buffer_add_fixed(&dictionary->stack_rows.bytes, dictionary->today, 2);
	buffer_add(&dictionary->stack_rows.bytes, content.bytes, content.size);
	row_list_end_row(&dictionary->stack_rows);
	return id;
}

/* Fingerprints have a secret key, so two stacks share one no more often than they share an id. */
uint64_t stack_dictionary_id(struct stack_dictionary *dictionary, const struct sample *sample)
{
	uint64_t fingerprint = hash_frames(sample->depth, sample->frames, sample->depth);
	uint64_t id = table_get_number(&dictionary->stack_ids, fingerprint);
	if (id)
		return id;
	if (dictionary->stack_ids.count >= MAX_STACKS)
		table_deinit(&dictionary->stack_ids);
	id = add_stack(dictionary, sample);
	table_put_number(&dictionary->stack_ids, fingerprint, id);
	return id;
}
