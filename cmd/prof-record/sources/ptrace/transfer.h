/*
 * A stop makes a large blocking transfer through a pipe or a socket return early. The recorder
 * then moves the rest itself while the thread stays stopped, and raises the call's result with each
 * piece. So the result is true whenever the thread is let go, even by the recorder's death.
 */
#pragma once

#include "arch/ptrace.h"

struct transfer {
	int32_t tid;
	int descriptor; /* the recorder's own, for the same pipe or socket */
	bool is_socket;
	bool receives;
	struct finished_syscall call;
};

/* Returns false unless `call` is a blocking transfer that has been cut short and can be resumed. */
bool transfer_open(struct transfer *transfer, int32_t tid, const struct finished_syscall *call);

/* Moves what can be moved without waiting. Returns whether it must be called again. */
bool transfer_continue(struct transfer *transfer);
