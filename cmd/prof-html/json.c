#include "json.h"

#include "base/escape.h"

void json_add_name(struct buffer *json, const char *key, const char *name)
{
	SCOPED(buffer) printable = { 0 };

	escape_printable(&printable, name ?: "");
	json_add_text(json, key, buffer_text(&printable));
}

void json_list_deinit(struct json_list *list)
{
	buffer_deinit(&list->members);
	dictionary_deinit(&list->indexes);
}

bool json_list_find(struct json_list *list, const void *key, size_t size, size_t *index)
{
	size_t count = list->indexes.entries.count;

	*index = dictionary_index(&list->indexes, key, size);
	return *index == count;
}

size_t json_list_name(struct json_list *list, const char *name)
{
	size_t index;

	if (json_list_find(list, name ?: "", name ? strlen(name) : 0, &index))
		json_add_name(&list->members, NULL, name);
	return index;
}
