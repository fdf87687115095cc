/* A script's file, its outline and its source map. They are read once, at its first sample. */
#pragma once

#include "runtimes/v8/heap.h"
#include "runtimes/v8/source_map.h"

struct v8_script {
	const char *file;	/* or NULL */
	int32_t line_offset;	/* which the program has asked for, as by vm.Script */
	struct outline outline; /* empty if the text could not be read */
	struct source_map *map; /* or NULL */
	struct v8_script *older;
};

/* NULL if `object` is no Script. */
const struct v8_script *v8_find_script(struct v8 *v8, uint64_t object);

void v8_forget_scripts(struct v8 *v8);

/* Whether they take so much memory that no more are read. */
bool v8_scripts_are_full(const struct v8 *v8);

/* Sets the frame's file and line to where people wrote what is at `position`. */
void v8_script_locate(const struct v8_script *script, uint32_t position,
		      struct runtime_frame *frame);

/* Returns false if no source map says where that was. */
bool v8_script_map(const struct v8_script *script, uint32_t position,
		   struct original_place *original);
