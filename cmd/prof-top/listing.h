/* Annotated source. */
#pragma once

#include "page.h"
#include "profile/source_files.h"
#include "ranking.h"

/* Adds a line of a file, with its tabs as spaces. */
void add_source_text(struct page *page, enum style style, struct source_line line);

/* Adds a function's `lines` with those around them. If a file cannot be read, it says why. */
void add_listing(struct page *page, struct source_files *files, const struct rows *lines);
