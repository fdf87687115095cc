/* What prof-diff would say of the two profiles of a page. */
#pragma once

#include "contents.h"
#include "functions.h"

/* Appends "changes" to an object that is open. The page must have a base. */
void add_changes(struct buffer *json, const struct html_page *page,
		 const struct page_functions *functions);
