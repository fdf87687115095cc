/*
 * What V8 does not keep about a script, found by one pass over its text: where its lines, classes
 * and anonymous functions are, and what its source map is called.
 */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

/* Positions count UTF-16 units from the start of the script. */
struct span {
	uint32_t start;
	uint32_t size;
};

/* In ascending order. */
struct positions {
	uint32_t *items;
	size_t count;
	size_t capacity;
};

/* A zeroed one is empty. */
struct outline {
	struct positions lines;	    /* where each begins */
	struct positions anonymous; /* each "=>", and each "(" that follows "function" */
	/* From each edge on, the text lies directly in the class of that name, or in none. */
	struct positions class_edges;
	LIST_OF(struct span) class_names;
	struct span map_url;
};

/* Both count from 0. */
struct text_place {
	uint32_t line;
	uint32_t column;
};

void outline_deinit(struct outline *outline);

/* The byte that stands for a UTF-16 unit in the text that outline_scan() takes. */
uint8_t outline_narrow(uint16_t unit);

/* Whether such a byte may be part of a name. */
bool outline_is_word(uint8_t byte);

/* Fills an empty outline. If the brackets do not pair up, it gets no classes. */
void outline_scan(struct outline *outline, struct cursor text);

/* The memory that it takes. */
size_t outline_size(const struct outline *outline);

/* False if the outline is empty, or the script has too many lines before that position. */
bool outline_can_locate(const struct outline *outline, uint32_t position);

/* The outline must have been filled. */
struct text_place outline_locate(const struct outline *outline, uint32_t position);

/* The name of the class of which a function that starts there is a member; or an empty span. */
struct span outline_class(const struct outline *outline, uint32_t start);

/* Whether another anonymous function comes earlier on the line. The whole script is one too. */
bool outline_shares_line(const struct outline *outline, uint32_t start);
