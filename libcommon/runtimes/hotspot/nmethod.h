/* The debug information of a compiled method: which Java frames each instruction belongs to. */
#pragma once

#include "runtimes/hotspot/code_cache.h"
#include "runtimes/hotspot/method.h"

/*
 * The frames of the call or safepoint that returns to `pc`, or NULL if there is none. HotSpot
 * describes every such place exactly.
 */
const struct cached_frames *nmethod_frames_at_call(struct jvm *jvm, const struct code_blob *blob,
						   uint64_t pc);

/*
 * The frames of any instruction. HotSpot describes those only under -XX:+DebugNonSafepoints, and
 * without it all that is sure is the method itself. NULL if they cannot be read.
 */
const struct cached_frames *nmethod_frames_at(struct jvm *jvm, const struct code_blob *blob,
					      uint64_t pc);

/* The frame of the method itself, at BCI_ENTRY or BCI_UNKNOWN. NULL if it cannot be read. */
const struct cached_frames *nmethod_own_frame(struct jvm *jvm, const struct code_blob *blob,
					      int bci);

/* Whether `pc` replaces the return address of a frame that waits to be deoptimized. */
bool nmethod_is_deopt_handler(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc);
