/* The names of the code that one process generates, from /tmp/perf-PID.map as that process sees it.
 */
#pragma once

#include "process/host.h"
#include "process/perf_map.h"

struct jit_names;

/* Notes who the process is and where its /tmp is, by way of one of its threads. */
struct jit_names *jit_names_create(struct host *host, int32_t pid, int32_t tid);
void jit_names_destroy(struct jit_names *names);

/* Makes sure of having all that the map said at `time`. */
void jit_names_update(struct jit_names *names, int64_t time);

/* The frame of the function that holds `address`, or NULL. */
const struct frame *jit_names_frame(struct jit_names *names, uint64_t address,
				    struct catalog *catalog);

/* Why the process's map is not used; NULL if it is, or if there is none. */
const struct error *jit_names_refusal(const struct jit_names *names);

/* Drops all that came from the catalog. */
void jit_names_forget(struct jit_names *names);
