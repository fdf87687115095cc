/* Steps over the template interpreter's frames, and over calls into and out of it. */
#pragma once

#include "runtimes/hotspot/frame.h"

/* These add the frame's method, if it has one, and return whether they found its caller. */
bool step_interpreter(struct hotspot_frame *frame);
bool step_adapter(struct hotspot_frame *frame);
