/*
 * Stops threads for a moment with ptrace(2). A thread is traced only from its interruption to its
 * release, so that at all other times its signals, forks and execs need no answer.
 *
 * One thread of the recorder does all this. When that thread ends, in whatever way, the kernel
 * releases those that are left, with any signal that they were about to get.
 */
#pragma once

#include "arch/registers.h"
#include "base/error.h"

struct tracer;

struct ptrace_stop {
	int32_t tid;
	int signal; /* that it was about to get, or 0 */
	struct registers registers;
	uint64_t thread_pointer;
	bool is_after_syscall;
	bool stays; /* stopped even after its release, until the tracer has finished its transfer */
	int64_t respite; /* the CPU time for which it must now be left alone, to repeat a call */
};

/* SIGCHLD must be blocked in every thread. */
MUST_CHECK struct error *tracer_create(struct tracer **result);
void tracer_destroy(struct tracer *tracer);
DEFINE_AUTO(tracer);

/* Becomes readable when a thread has stopped or ended; tracer_tidy() resets it. */
int tracer_descriptor(const struct tracer *tracer);

/* Has the thread stop when it next has a CPU, and does not wait. Sets errno on failure. */
bool tracer_interrupt(struct tracer *tracer, int32_t pid, int32_t tid);

/* Whether the thread has been interrupted and not yet released, and whether any has. */
bool tracer_awaits(const struct tracer *tracer, int32_t tid);
bool tracer_is_busy(const struct tracer *tracer);

/* Finds a thread that has stopped, without waiting. It must be released before the next call. */
bool tracer_find_stop(struct tracer *tracer, struct ptrace_stop *stop);
void tracer_release(struct tracer *tracer, const struct ptrace_stop *stop);

/* While this is so, tracer_tidy() must be called often, even if the descriptor stays quiet. */
bool tracer_has_transfers(const struct tracer *tracer);

/* Moves transfers on, and lets go of threads that have ended instead of stopping. */
void tracer_tidy(struct tracer *tracer);
