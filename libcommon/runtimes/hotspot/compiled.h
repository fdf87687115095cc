/*
 * Steps over the frames of compiled methods and stubs. They keep no frame pointer, but most have a
 * fixed size. That size is wrong in prologues, in epilogues and round pushes, so anywhere but at a
 * described call the instructions themselves are followed.
 */
#pragma once

#include "runtimes/hotspot/frame.h"

/* These add the frame's methods, if it has any, and return whether they found its caller. */
bool step_nmethod(struct hotspot_frame *frame);
bool step_stub(struct hotspot_frame *frame);
