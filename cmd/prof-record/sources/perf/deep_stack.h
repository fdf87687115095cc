/*
 * For --deep: adds to a sample the part of the stack that the kernel did not copy. The thread has
 * run on meanwhile, so the sooner this is done the better, and the process model checks the result.
 * A zeroed stitcher is ready for use.
 */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "process/observation.h"

struct stitcher {
	struct table maps_by_pid; /* by pid */
	struct buffer bytes;
};

void stitcher_deinit(struct stitcher *stitcher);

/* Takes over any observation of the perf source, and returns it or one to use in its place. */
struct observation *stitcher_extend(struct stitcher *stitcher, struct observation *observation);
