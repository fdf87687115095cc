/* Steps over the template interpreter's frames, and over calls into and out of it. */
#pragma once

#include "runtimes/hotspot/frame.h"

/* Offsets from an interpreted frame's frame pointer, the same on both processors. */
enum { FRAME_END = 16, SLOT_SENDER_SP = -8, SLOT_LAST_SP = -16, SLOT_METHOD = -24 };

/* The offset at which it saves the address of its current bytecode. That of its locals is next. */
int interpreter_bcp_slot(const struct jvm *jvm);

/* Sets the frame of `method` at the bytecode at `bcp`. Returns false if the two do not fit. */
bool interpreter_describe(struct jvm *jvm, uint64_t method, uint64_t bcp,
			  struct runtime_frame *frame);

/* These add the frame's method, if it has one, and return whether they found its caller. */
bool step_interpreter(struct hotspot_frame *frame);
bool step_adapter(struct hotspot_frame *frame);
