/*
 * The functions of a page, and the modules and files that they lie in. A function is a row of
 * prof-top. In a comparison it is what prof-diff takes for one function in both.
 */
#pragma once

#include "json.h"
#include "profile/profile.h"

struct page_function {
	const struct function *function; /* in a comparison, the first that has the name */
	bool always_inlined;
};

struct page_functions {
	/* The first is [unknown], which stands in for a stack without frames. */
	LIST_OF(struct page_function) list;
	bool by_name_alone;	   /* as in a comparison */
	struct dictionary indexes; /* by the name and the path */
	struct buffer key;
	struct json_list files; /* the first is "", for an unknown file */
};

void page_functions_init(struct page_functions *functions, bool is_comparison);
void page_functions_deinit(struct page_functions *functions);

/* The index of function `depth` of the location, innermost first. */
size_t page_functions_add(struct page_functions *functions, const struct location *location,
			  size_t depth);

/* In a comparison, the index of the function that has this name; or -1. */
ptrdiff_t page_functions_find(const struct page_functions *functions, const char *name);

/* Appends "functions", "modules" and "files" to an object that is open. */
void add_functions(struct buffer *json, struct page_functions *functions);
