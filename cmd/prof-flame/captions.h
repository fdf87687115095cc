/* What boxes are called: each distinct name, module and kind once, under a number. */
#pragma once

#include "base/buffer.h"
#include "base/dictionary.h"
#include "profile/function.h"
#include "stream/catalog.h"

enum box_kind {
	KIND_USER,
	KIND_INLINED,
	KIND_KERNEL,
	KIND_JIT,
	KIND_SCRIPT,
	KIND_BLOCKED,
	KIND_RUNNABLE,
	KIND_MARKER,
	KIND_THREAD,
	KIND_COUNT,
};

struct caption {
	const char *name; /* printable */
	/* Printable paths; NULL if there is none, or in a comparison several. */
	const char *module;
	const char *file;
	enum box_kind kind;
	uint32_t number; /* as captions_add() gave it */
	bool in_base;
	bool in_profile;
};

/* A zeroed set is empty. */
struct captions {
	struct caption *items;
	size_t count;
	size_t capacity;
	bool by_name_alone; /* as in a comparison: neither modules nor kinds keep them apart */
	struct dictionary numbers;
	struct catalog texts;
	struct buffer scratch;
};

void captions_deinit(struct captions *captions);

/* Returns the caption's number. `function` is NULL for a box that is none. */
uint32_t captions_add(struct captions *captions, const char *name, enum box_kind kind,
		      const struct function *function);

/*
 * Puts the captions in the order of their names, after which none can be added. Returns the new
 * index of each by its number, in an array that the caller frees.
 */
uint32_t *captions_sort(struct captions *captions);
