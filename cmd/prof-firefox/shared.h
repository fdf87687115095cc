/* The tables that all threads share: stacks, frames, functions, libraries and strings. */
#pragma once

#include "base/dictionary.h"
#include "columns.h"
#include "profile/profile.h"

/* A category gives a sample its colour. The first ones are those of enum frame_kind. */
enum { CATEGORY_RUNNABLE = FRAME_MARKER + 1, CATEGORY_BLOCKED, CATEGORY_LABEL, CATEGORY_COUNT };

enum { STACKS, FRAMES, FUNCTIONS, RESOURCES, SOURCES, SYMBOLS, SHARED_TABLE_COUNT };

struct shared_tables {
	int64_t *stack_rows; /* for each stack of the profile, by its index */
	struct column_table of[SHARED_TABLE_COUNT];
	struct buffer strings, libraries; /* the elements of JSON arrays */
	struct dictionary known_strings;  /* the index of each, plus one */
};

/* Adds all the stacks of `profile`, which must outlive them, to zeroed tables. */
void shared_tables_init(struct shared_tables *tables, const struct profile *profile);
void shared_tables_deinit(struct shared_tables *tables);

/* The index of a string, which is added if it is new. */
int64_t shared_tables_string(struct shared_tables *tables, const char *text);

/* That of a stack that is waiting. */
int64_t wait_category(const struct stack *stack);

/* Appends the array for meta.categories. */
void add_categories(struct buffer *json);

/* Writes the members "libs" and "shared" of the profile. */
MUST_CHECK struct error *shared_tables_write(const struct shared_tables *tables,
					     struct output *output);
