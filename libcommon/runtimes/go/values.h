/* Reads values of the Go runtime that neither a symbol nor a type leads to. */
#pragma once

#include "runtimes/go/layout.h"
#include "runtimes/image.h"
#include "runtimes/memory.h"

/* These two search a section for a variable, and return its address; or 0 until it is set. */
uint64_t go_find_allgs(struct target_memory *memory, struct address_range bss,
		       const struct go_layout *layout);
uint64_t go_find_wait_reasons(struct target_memory *memory, struct address_range data);

/* The text of a g's `waitreason`, which the caller frees. It is empty if there is none. */
char *go_wait_reason(struct target_memory *memory, uint64_t reasons, uint8_t reason);

/* Appends the keys and values of a g's `labels` in turn, each with a NUL. */
void go_append_labels(struct target_memory *memory, const struct go_layout *layout, uint64_t labels,
		      struct buffer *text);
