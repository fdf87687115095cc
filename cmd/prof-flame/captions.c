#include "captions.h"

#include <stdlib.h>

#include "base/escape.h"

void captions_deinit(struct captions *captions)
{
	free(captions->items);
	dictionary_deinit(&captions->numbers);
	catalog_deinit(&captions->texts);
	buffer_deinit(&captions->scratch);
}

/* Equal texts give equal pointers. */
static const char *printable(struct captions *captions, const char *text)
{
	if (!text)
		return NULL;
	captions->scratch.size = 0;
	escape_printable(&captions->scratch, text);
	return catalog_text(&captions->texts, buffer_text(&captions->scratch));
}

uint32_t captions_add(struct captions *captions, const char *name, enum box_kind kind,
		      const struct function *function)
{
	bool by_name = captions->by_name_alone;
	const struct caption draft = {
		.name = printable(captions, name),
		.module = printable(captions,
				    function && function->module ? function->module->path : NULL),
		.file = printable(captions, function ? function->file : NULL),
		.kind = kind,
		.number = (uint32_t)captions->count,
	};
	size_t index = DICTIONARY_INDEX(&captions->numbers, (uintptr_t)draft.name,
					by_name ? 0 : (uintptr_t)draft.module, by_name ? 0 : kind);

	if (index == captions->count)
		*PUSH(captions) = draft;

	struct caption *caption = &captions->items[index];
	if (caption->module != draft.module)
		caption->module = NULL;
	if (caption->file != draft.file)
		caption->file = NULL;
	if (caption->kind > kind)
		caption->kind = kind;
	return caption->number;
}

static int compare_captions(const void *first, const void *second)
{
	const struct caption *left = first;
	const struct caption *right = second;

	return strcmp(left->name, right->name) ?:
		       strcmp(left->module ?: "", right->module ?: "") ?:
		       COMPARE(left->kind, right->kind);
}

uint32_t *captions_sort(struct captions *captions)
{
	uint32_t *indexes = memory_allocate(captions->count, sizeof(*indexes));

	SORT_LIST(captions, compare_captions);
	for (uint32_t i = 0; i < captions->count; i++)
		indexes[captions->items[i].number] = i;
	return indexes;
}
