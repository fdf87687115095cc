/* A function's source (listing.c) and its instructions (assembly.c), with their costs. */
#pragma once

#include "page.h"
#include "ranking.h"

/* Adds a line of a file, with its tabs as spaces. */
void add_source_text(struct page *page, enum style style, struct source_line line);

/* Adds a function's `lines` with those around them. If a file cannot be read, it says why. */
void add_listing(struct page *page, const struct rows *lines);

/* Adds each stretch of the recorded binary in which `function` was sampled, or why it cannot. */
void add_assembly(struct page *page, const struct stack_list *stacks,
		  const struct function *function, const char *sysroot);
