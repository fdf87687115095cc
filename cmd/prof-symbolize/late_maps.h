/*
 * Names generated code from a perf map that was written too late for the recorder, as at the exit
 * of its process. The recorder gives such a frame the map's path as its module.
 */
#pragma once

#include "base/inputs.h"
#include "process/jit.h"

/* Set `inputs`, and zero the rest. */
struct late_maps {
	const struct inputs *inputs;
	struct table by_module; /* by its fingerprint */
};

/* Leaves the maps ready for use, with another catalog. */
void late_maps_deinit(struct late_maps *maps);

/* The frame with its name if it is such a one and the map has it; otherwise `frame` itself. */
const struct frame *late_maps_name(struct late_maps *maps, const struct frame *frame,
				   struct catalog *catalog);
