/* Frames that the ABI, the kernel or a runtime lays out, with no call frame information. */
#pragma once

#include "base/buffer.h"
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

/* Whether the code that leads up to `address` has just moved to another stack. */
bool idiom_switches_stacks(struct code *code, uint64_t address);

/*
 * OpenSSL's SHA-2 lets its stack pointer slide down an aligned block, and keeps the old one just
 * below it, where no copy reaches. If the function at `start` is of that kind, this appends a DWARF
 * expression that finds the canonical frame address from the slot where its prologue put it.
 */
bool idiom_sliding_frame(struct code *code, uint64_t start, struct buffer *expression);

/*
 * If `sp` is on an alternate signal stack, the stack pointer that the signal interrupted; else 0.
 * This is a hint of what else to copy, found by a search. No frame rests on it.
 */
uint64_t idiom_interrupted_stack(const struct arch *arch, const struct stack_copy *copy,
				 uint64_t sp);
