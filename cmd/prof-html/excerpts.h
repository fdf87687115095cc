/* The source of the sampled functions: the lines round their samples, and no other function's. */
#pragma once

#include "contents.h"
#include "functions.h"

/* Appends "excerpts" to an object that is open. It is null after --no-source. */
void add_excerpts(struct buffer *json, const struct html_page *page,
		  struct page_functions *functions);
