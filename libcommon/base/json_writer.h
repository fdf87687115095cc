/*
 * Appends JSON to a buffer. Each function adds a member with its `key` to the object that is open,
 * or, if `key` is NULL, a value alone. The buffer's last byte tells whether a comma goes before it.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

/* The caller appends the value. Returns `json`. */
struct buffer *json_add_key(struct buffer *json, const char *key);

/* Puts what comes next on a line of its own. Returns `json`. */
struct buffer *json_new_line(struct buffer *json);

/* `bracket` is '{' or '['. `brackets` closes one level or more. */
void json_open(struct buffer *json, const char *key, char bracket);
void json_close(struct buffer *json, const char *brackets);

/* A string as escape_json() writes it, or null for NULL. */
void json_add_text(struct buffer *json, const char *key, const char *text);

void json_add_bool(struct buffer *json, const char *key, bool value);
void json_add_count(struct buffer *json, const char *key, uint64_t count);
void json_add_integer(struct buffer *json, const char *key, int64_t number);

/* The same, but null if `number` is `unknown`. */
void json_add_if_known(struct buffer *json, const char *key, int64_t number, int64_t unknown);

/* Anything that `format` makes valid JSON of. */
void json_add_format(struct buffer *json, const char *key, const char *format, ...) PRINTF_LIKE(3);

/* An array of the values that have been added to `values`. */
void json_add_array(struct buffer *json, const char *key, const struct buffer *values);
