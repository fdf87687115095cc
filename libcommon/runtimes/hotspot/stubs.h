/* Steps over HotSpot's hand-written code, which nothing describes. */
#pragma once

#include "runtimes/hotspot/frame.h"

/* Returns whether it has found the caller. */
bool step_stub(struct hotspot_frame *frame);
