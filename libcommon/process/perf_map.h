/*
 * A perf map: the file in which a runtime names the code that it generates, with a line
 * "START SIZE NAME" for each function. It is followed as it grows, or is written anew. A jitdump
 * file says the same in binary records, and is told apart by its first bytes.
 */
#pragma once

#include "stream/catalog.h"

enum {
	PERF_MAP_MAX_LINE_SIZE = 16 << 10, /* longer lines are passed over */
	PERF_MAP_MAX_FUNCTIONS = 500000,   /* not counting those whose memory has been reused */
	PERF_MAP_MAX_SIZE = 1 << 30,
};

struct perf_map;

/* Takes over `descriptor`, which is open on a regular file. */
struct perf_map *perf_map_create(int descriptor);
void perf_map_destroy(struct perf_map *map);
DEFINE_AUTO(perf_map);

/*
 * Takes in the lines that are new. Past a limit, this fails and the map is left empty. In a jitdump
 * file later code may lie where earlier code did, so it stops at the first record that is later
 * than `until`, and sets `next_time` to that record's.
 */
MUST_CHECK struct error *perf_map_update(struct perf_map *map, int64_t until, int64_t *next_time);

/* The frame of the function that was last said to hold `address`, or NULL. */
const struct frame *perf_map_frame(struct perf_map *map, uint64_t address, struct catalog *catalog);

/* Drops all that came from the catalog. */
void perf_map_forget(struct perf_map *map);

/* The frame of generated code. `name` may be NULL. */
const struct frame *jit_frame(const char *name, struct catalog *catalog);
