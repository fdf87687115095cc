/*
 * A ptrace stop cuts a large transfer short, as a signal would. This tells which call the thread
 * must make to move the rest. Made by the thread itself, that is right for every kind of file.
 */
#pragma once

#include "arch/ptrace.h"

struct remainder {
	struct finished_syscall call; /* for a list of buffers, it covers only the next one */
	uint64_t size;
	bool is_on_socket;
};

/* Returns false if `call` has moved all that it would have moved without a stop. */
bool remainder_find(int32_t tid, const struct finished_syscall *call, struct remainder *remainder);
