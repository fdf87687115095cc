/*
 * The locations that earlier runs found in one binary, in a file named after its build id.
 *
 * They are used only if they were made by this very program from these very files. So the cache
 * gives what reading the files would, and a debug file that is installed later takes effect.
 */
#pragma once

#include "symbols/place.h"
#include "symbols/search.h"

struct location_cache;

/* Returns NULL if the binary has no DWARF or no build id. `folder` must outlive the result. */
struct location_cache *cache_open(const char *folder, const struct binary_files *files,
				  enum naming naming);

void cache_destroy(struct location_cache *cache);

/* Returns NULL if the address is not known. */
const struct source_location *cache_get(const struct location_cache *cache, uint64_t address);

/* The places are copied, but not their texts, which must last until the cache is saved. */
void cache_put(struct location_cache *cache, uint64_t address,
	       const struct source_location *location);

/* Writes the file, if anything is new. Of runs that do so at once, the last wins. */
void cache_save(const struct location_cache *cache);
