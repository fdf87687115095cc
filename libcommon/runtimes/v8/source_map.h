/* Source maps, as ECMA-426 has them: from a place in generated code to one that people wrote. */
#pragma once

#include "base/buffer.h"
#include "base/source.h"
#include "runtimes/v8/outline.h"

struct source_map;

/* The texts last as long as the map. */
struct original_place {
	const char *file;
	struct text_place place;
	const char *name; /* of the word that begins just there; or NULL */
};

/* `path` is the file that has the map, or has it inline. Its sources are relative to that. */
MUST_CHECK struct error *source_map_read(struct source *source, const char *path,
					 struct source_map **result);

void source_map_destroy(struct source_map *map);
DEFINE_AUTO(source_map);

/* The memory that it takes. */
size_t source_map_size(const struct source_map *map);

/* Returns false for code that has no original. */
bool source_map_find(const struct source_map *map, struct text_place generated,
		     struct original_place *original);
