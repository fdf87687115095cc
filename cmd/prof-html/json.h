/* JSON for the page, in which every name is printable. */
#pragma once

#include "base/dictionary.h"
#include "base/json_writer.h"

/* As json_add_text(), with control characters spelled out. NULL gives "". */
void json_add_name(struct buffer *json, const char *key, const char *name);

/* The members of a JSON list, which others refer to by index. A zeroed list is empty. */
struct json_list {
	struct buffer members;
	struct dictionary indexes; /* by the member's key */
};

void json_list_deinit(struct json_list *list);

/*
 * Gives the index of the member that has `key`. Returns true if it is new, and then the caller must
 * append it to `members`.
 */
bool json_list_find(struct json_list *list, const void *key, size_t size, size_t *index);

/* The index of `name` in a list of strings, to which it is added if need be. */
size_t json_list_name(struct json_list *list, const char *name);
