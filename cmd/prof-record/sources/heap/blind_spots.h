/* The programs whose memory the heap library cannot see, for the summary. */
#pragma once

#include "base/table.h"
#include "prof-record/target/heap_protocol.h"

enum blind_spot {
	BLIND_TO_STATIC,
	BLIND_TO_GO,
	BLIND_TO_OWN_ALLOCATOR,
	BLIND_TO_JVM,
	BLIND_TO_V8,
	BLIND_WITHOUT_LIBRARY,
	BLIND_BEHIND_FILTER,
	BLIND_OUT_OF_REACH,
	BLIND_SPOT_COUNT,
};

/* A zeroed one is empty. */
struct blind_spots {
	char *programs[BLIND_SPOT_COUNT]; /* the name of the first of each kind, or NULL */
	struct table examined;		  /* files */
};

void blind_spots_deinit(struct blind_spots *spots);

/* Notes what is hidden in the program of that file, which has loaded the library or has not. */
void blind_spots_examine(struct blind_spots *spots, const char *path, bool has_library);

/* Notes a runtime, by its word of --lang, if that has a heap of its own. */
void blind_spots_add_runtime(struct blind_spots *spots, const char *language);

/* Notes the obstacles that the library has told of. */
void blind_spots_read_ring(struct blind_spots *spots, const struct heap_ring *ring);

void blind_spots_summarize(const struct blind_spots *spots);
