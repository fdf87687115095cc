/* The programs whose memory the heap library cannot see, for the summary. */
#pragma once

#include "base/table.h"
#include "prof-record/target/heap_protocol.h"

/* A zeroed one is empty. */
struct blind_spots {
	char *programs[HEAP_OBSTACLE_COUNT]; /* the name of the first of each kind, or NULL */
	struct table examined;		     /* files */
};

void blind_spots_deinit(struct blind_spots *spots);

/* Notes that a program, of which a copy of the name is kept, has met an obstacle. */
void blind_spots_add(struct blind_spots *spots, enum heap_obstacle obstacle, const char *program);

/* Notes what is hidden in the program of that file, which has loaded the library or has not. */
void blind_spots_examine(struct blind_spots *spots, const char *path, bool has_library);

/* Notes a runtime, by its word of --lang, if that has a heap of its own. */
void blind_spots_add_runtime(struct blind_spots *spots, const char *language);

/* Notes the obstacles that the library has told of. */
void blind_spots_read_ring(struct blind_spots *spots, const struct heap_ring *ring);

void blind_spots_summarize(const struct blind_spots *spots);
