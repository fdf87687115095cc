/* Frames that the ABI, the kernel or a runtime lays out, with no call frame information. */
#pragma once

#include "unwind/code.h"
#include "unwind/rule.h"

/* For a frame that keeps a frame pointer. */
const struct unwind_rule *idiom_frame_pointer(void);

/*
 * Recognises code that is returned to though it made no call: the way back from a signal handler,
 * or the bottom of a coroutine's stack.
 */
bool idiom_trampoline(struct code *code, uint64_t address, struct unwind_rule *rule);

/* Whether a program or a thread starts with this code. `in_call` marks a return address. */
bool idiom_is_root(struct code *code, uint64_t address, bool in_call);
