/* Frames that the ABI, the kernel or a C library lays out, with no call frame information. */
#pragma once

#include "base/buffer.h"
#include "unwind/code.h"
#include "unwind/rule.h"

/*
 * For a frame whose frame pointer leads to a record of the caller's frame pointer and the return
 * address. On aarch64 the record may be anywhere in the frame, so the stack pointer that this gives
 * is only a lower bound.
 */
const struct unwind_rule *idiom_frame_pointer(const struct arch *arch);

/*
 * Recognises code that is returned to though it made no call: the way back from a signal handler,
 * or the bottom of a coroutine's stack.
 */
bool idiom_trampoline(struct code *code, uint64_t address, struct unwind_rule *rule);

/* Recognises the start of a program or a thread, and a linker's stubs. */
bool idiom_rule(struct code *code, uint64_t address, bool in_call, struct unwind_rule *rule);

/*
 * If `cfa`, from the call frame information of the function at `start`, leads where no copy of the
 * stack reaches, this may append a DWARF expression that finds the same address another way.
 */
bool idiom_replace_cfa(struct code *code, uint64_t start, const struct recipe *cfa,
		       struct buffer *expression);

/*
 * If `sp` is on an alternate signal stack, the stack pointer that the signal interrupted; else 0.
 * This is a hint of what else to copy, found by a search. No frame rests on it.
 */
uint64_t idiom_interrupted_stack(const struct arch *arch, const struct stack_copy *copy,
				 uint64_t sp);

/* Whether the kernel's frame for a signal is at `sp`, where a trampoline has it. */
bool idiom_has_signal_frame(const struct arch *arch, const struct stack_copy *copy, uint64_t sp);

/*
 * To deliver a signal the kernel rewrites the registers one at a time, the link register last. If
 * `registers` were sampled in between, this puts back those that the signal interrupted.
 */
void idiom_undo_partial_delivery(const struct arch *arch, const struct stack_copy *copy,
				 struct registers *registers);

/* What the folder of each processor provides. */
struct idioms {
	const struct unwind_rule *frame_pointer;

	/* At the trampoline, the kernel's ucontext_t is this far above the stack pointer. */
	uint32_t context_offset;
	uint32_t context_registers_offset;     /* of the general registers in a ucontext_t */
	struct register_map context_registers; /* their order */
	uint32_t context_sp_offset;	       /* of the stack pointer in a ucontext_t */
	/* Whether the ucontext_t at `address` has the floating-point state of a signal. */
	bool (*has_float_state)(struct cursor context, uint64_t address);

	/* In the trampoline, or just past it, where a thread is during its system call. */
	bool (*is_sigreturn)(struct code *code, uint64_t address);
	/* What a function that was given to makecontext() returns to. */
	bool (*is_context_start)(struct code *code, uint64_t address);
	/* What a function that was given to clone() returns to. */
	bool (*is_thread_exit)(struct code *code, uint64_t address);

	/* These may be NULL. */
	bool (*stub_rule)(struct code *code, uint64_t address, struct unwind_rule *rule);
	bool (*replace_cfa)(struct code *code, uint64_t start, const struct recipe *cfa,
			    struct buffer *expression);
};

extern const struct idioms x86_64_idioms;
extern const struct idioms aarch64_idioms;
