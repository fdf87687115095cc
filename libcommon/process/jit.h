/* The names of the code that one process generates, from its perf map or its jitdump file. */
#pragma once

#include "host/host.h"
#include "process/perf_map.h"

struct jit_names;

#define PERF_MAP_PREFIX "/tmp/perf-"

bool is_jitdump_path(const char *path);

/* Takes over `location.folder`, in which `path` lies. A NULL path is the process's perf map. */
struct jit_names *jit_names_create(struct perf_map_location location, const char *path);
void jit_names_destroy(struct jit_names *names);

/* Reads the jitdump file at `path` too. Takes over `folder`, a descriptor of where that lies. */
void jit_names_add_dump(struct jit_names *names, int folder, const char *path);

/* Reads the files again, unless all that they had at `time` is known. */
void jit_names_update(struct jit_names *names, int64_t time);

/* The frame of the function that holds `address`, or NULL. */
const struct frame *jit_names_frame(struct jit_names *names, uint64_t address,
				    struct catalog *catalog);

/*
 * The frame for an address that has no name. While there is no map, it keeps the address and the
 * map's path, so that a symbolizer can use one that is written later.
 */
const struct frame *jit_names_nameless_frame(struct jit_names *names, int32_t pid, uint64_t address,
					     struct catalog *catalog);

/* Whether the process has a perf map or a jitdump file. */
bool jit_names_are_written(const struct jit_names *names);

/* Why the process's map is not used; NULL if it is, or if there is none. */
const struct error *jit_names_refusal(const struct jit_names *names);

/* Drops all that came from the catalog. */
void jit_names_forget(struct jit_names *names);
