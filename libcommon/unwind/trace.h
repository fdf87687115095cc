/*
 * Works a rule out by following a function's instructions, where there is no call frame
 * information: in musl, the C runtime's stubs, lld's PLT and much hand-written assembly.
 *
 * Only code is read, never the stack. Code cannot show that a call does not return, so whoever
 * applies such a rule checks that the address it gives follows a call.
 */
#pragma once

#include "unwind/code.h"
#include "unwind/path.h"

/*
 * Follows the code from `address` to a return, or failing that from the start of its function to
 * `address`. `in_call` tells that `address` is a return address. Where not even the frame pointer
 * would lead to the caller, the rule is one that always fails.
 */
bool trace_rule(struct code *code, uint64_t address, bool in_call, struct unwind_rule *rule);

/*
 * Follows the function of `size` bytes from its entry at `start`. Returns false if that does not
 * reach `address`. Where the stack pointer has been lost on the way, the rule always fails.
 */
bool trace_function_rule(struct code *code, uint64_t start, uint64_t size, uint64_t address,
			 struct unwind_rule *rule);

/* Says whether a search is over, with a path that is about to execute `next`. */
typedef bool trace_goal(const struct path *path, const struct instruction *next, void *context);

/* Follows the code from `address` along all its branches, and sets the first path at the goal. */
bool trace_until(struct code *code, uint64_t address, trace_goal *is_goal, void *context,
		 struct path *found);

/* Whether the code from `address` on runs straight to replacing the stack with another. */
bool trace_is_leaving_stack(struct code *code, uint64_t address);

/*
 * For a function of libgcc that ends with __builtin_eh_return(): whether it is in, or past, the
 * call that overwrites its saved registers with those of the handler.
 */
bool trace_is_delivering_exception(struct code *code, uint64_t start, uint64_t size,
				   uint64_t address);

/*
 * Sets how far the frame pointer is above the stack pointer at `address`, in the function of `size`
 * bytes at `start`. Returns false if that is not a constant, as after alloca().
 */
bool trace_frame_size(struct code *code, uint64_t start, uint64_t size, uint64_t address,
		      int32_t *frame_size);
