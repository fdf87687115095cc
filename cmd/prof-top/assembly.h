/* The instructions of a function with their costs, read from the binary that was recorded. */
#pragma once

#include "page.h"
#include "profile/source_files.h"
#include "ranking.h"

/* Adds each stretch of code in which `function` was sampled, or why that cannot be read. */
void add_assembly(struct page *page, struct source_files *files, const struct ranking *ranking,
		  const struct subject *function, const char *sysroot);
