#include "dictionary.h"

#include "base/hash.h"

/* Bounds the memory. What has been forgotten is sent again, which does no harm. */
enum { MAX_REMEMBERED = 500000 };

void stack_dictionary_deinit(struct stack_dictionary *dictionary)
{
	buffer_deinit(&dictionary->stack_rows);
	buffer_deinit(&dictionary->frame_rows);
	table_deinit(&dictionary->stack_ids);
	table_deinit(&dictionary->frame_ids);
	buffer_deinit(&dictionary->scratch);
}

static uint64_t id_of(const struct buffer *content)
{
	uint64_t id = hash_bytes(0, content->bytes, content->size);

	return id ? id : 1; /* a table cannot hold 0 */
}

static void remember(struct table *ids, uint64_t key, uint64_t id)
{
	if (ids->count >= MAX_REMEMBERED)
		table_deinit(ids);
	table_put_number(ids, key, id);
}

static uint64_t frame_id(struct stack_dictionary *dictionary, const struct frame *frame)
{
	uint64_t id = table_get_number(&dictionary->frame_ids, frame->fingerprint);
	struct buffer *content = &dictionary->scratch;

	if (id)
		return id;
	content->size = 0;
	frame_row_write(content, frame);
	id = id_of(content);
	remember(&dictionary->frame_ids, frame->fingerprint, id);

	buffer_add_fixed(&dictionary->frame_rows, id, 8);
	buffer_add_fixed(&dictionary->frame_rows, dictionary->today, 2);
	row_binary_add_text(&dictionary->frame_rows, frame->name);
	buffer_add(&dictionary->frame_rows, content->bytes, content->size);
	return id;
}

static uint64_t add_stack(struct stack_dictionary *dictionary, const struct sample *sample)
{
	SCOPED(buffer) content = { 0 };

	buffer_add_uleb(&content, sample->depth);
	for (size_t i = 0; i < sample->depth; i++)
		buffer_add_fixed(&content, frame_id(dictionary, sample->frames[i]), 8);
	uint64_t id = id_of(&content);

	buffer_add_fixed(&dictionary->stack_rows, id, 8);
	buffer_add_fixed(&dictionary->stack_rows, dictionary->today, 2);
	buffer_add(&dictionary->stack_rows, content.bytes, content.size);
	return id;
}

uint64_t stack_dictionary_id(struct stack_dictionary *dictionary, const struct sample *sample)
{
	uint64_t key = sample->depth;

	for (size_t i = 0; i < sample->depth; i++)
		key = hash_chain(key, sample->frames[i]->fingerprint);

	uint64_t id = table_get_number(&dictionary->stack_ids, key);
	if (!id) {
		id = add_stack(dictionary, sample);
		remember(&dictionary->stack_ids, key, id);
	}
	return id;
}
