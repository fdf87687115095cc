/*
 * Virtual threads. One that yields has its frames frozen into StackChunk objects. Once it is
 * mounted again they are thawed a few at a time, and the last of those returns to a stub that thaws
 * more.
 */
#pragma once

#include "runtimes/hotspot/frame.h"

/* For a frame in BLOB_THAW: adds the frozen frames, or else returns whether it has found the
 * carrier. */
bool step_thaw(struct hotspot_frame *frame);

/* Whether the last of the frames is the first of a virtual thread. Beyond it lies its carrier. */
bool continuation_is_whole(const struct runtime_stack *stack);
