/*
 * The functions of a page, and the modules and files that they lie in. A function is a row of
 * prof-top. In a comparison it is a stable name, as in prof-diff.
 */
#pragma once

#include "json.h"
#include "profile/profile.h"
#include "profile/stable_name.h"

struct page_function {
	const char *name;
	const struct module *module; /* or NULL */
	enum frame_kind kind;
	bool always_inlined;
};

struct page_functions {
	/* The first is [unknown], which stands in for a stack without frames. */
	LIST_OF(struct page_function) list;
	struct stable_names *stable_names; /* NULL unless profiles are compared */
	struct dictionary numbers;	   /* the index plus one, by the name and the path */
	struct buffer key;
	struct json_list files; /* the first is "", for an unknown file */
};

void page_functions_init(struct page_functions *functions, bool comparing);
void page_functions_deinit(struct page_functions *functions);

/* The index of function `depth` of the frame, innermost first. The frame must outlive the set. */
size_t page_functions_add(struct page_functions *functions, const struct frame *frame,
			  size_t depth);

/* In a comparison, the index of the function that has this stable name; or -1. */
ptrdiff_t page_functions_find(const struct page_functions *functions, const char *name);

/* Appends "functions", "modules" and "files" to an object that is open. */
void add_functions(struct buffer *json, const struct page_functions *functions);
