/*
 * Works a rule out by following a function's instructions, where there is no call frame
 * information: in musl, the C runtime's stubs, lld's PLT and much hand-written assembly.
 *
 * Only code is read, never the stack. Code cannot show that a call does not return, so whoever
 * applies such a rule checks that the address it gives follows a call.
 */
#pragma once

#include "unwind/code.h"
#include "unwind/rule.h"

/*
 * Follows the code from `address` to a return, or failing that from the start of its function to
 * `address`. `in_call` tells that `address` is a return address. Where not even the frame pointer
 * would lead to the caller, the rule is one that always fails.
 */
bool trace_rule(struct code *code, uint64_t address, bool in_call, struct unwind_rule *rule);

/*
 * Sets how far the frame pointer is above the stack pointer at `address`, in the function of `size`
 * bytes at `start`. Returns false if that is not a constant, as after alloca().
 */
bool trace_frame_size(struct code *code, uint64_t start, uint64_t size, uint64_t address,
		      int32_t *frame_size);
