/*
 * Steps over the frames of compiled methods. They keep no frame pointer, but have a fixed size.
 * That size is wrong in prologues, in epilogues and round pushes, so anywhere but at a described
 * call the instructions themselves are followed.
 */
#pragma once

#include "runtimes/hotspot/frame.h"

/* Adds the frame's methods, and returns whether it has found their caller. */
bool step_nmethod(struct hotspot_frame *frame);
