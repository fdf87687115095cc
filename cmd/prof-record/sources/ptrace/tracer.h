/*
 * Stops threads for a moment with ptrace(2). A thread is traced from its interruption or seizure to
 * its release, and meanwhile each of its signals stops it and needs an answer.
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
	int signal;	       /* that it was about to get, or 0 */
	int signal_descriptor; /* that sent it through O_ASYNC, or -1 */
	bool must_detach;      /* it has called exec, or its process is being stopped */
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

/* Becomes readable when a thread has stopped or ended. Reset it before looking for those. */
int tracer_descriptor(const struct tracer *tracer);
void tracer_reset_descriptor(struct tracer *tracer);

/* Has the thread stop when it next has a CPU, and does not wait. Sets errno on failure. */
bool tracer_interrupt(struct tracer *tracer, int32_t pid, int32_t tid);

/* Traces a thread, and the threads that it creates, without stopping it. */
bool tracer_seize(struct tracer *tracer, int32_t pid, int32_t tid);

/* Takes note of such a new thread at its first stop, and returns its process. */
int32_t tracer_adopt(struct tracer *tracer, int32_t tid);

/* Whether the thread is traced, and whether any is. */
bool tracer_awaits(const struct tracer *tracer, int32_t tid);
bool tracer_is_busy(const struct tracer *tracer);

/* Finds a thread that has stopped, without waiting. It must be released before the next call. */
bool tracer_find_stop(struct tracer *tracer, struct ptrace_stop *stop);
void tracer_release(struct tracer *tracer, const struct ptrace_stop *stop);

/* Lets it run on in place of a release, still traced. */
void tracer_resume(const struct ptrace_stop *stop);

/* While this is so, tracer_tidy() must be called often, even if the descriptor stays quiet. */
bool tracer_has_transfers(const struct tracer *tracer);

/* Moves transfers on, and lets go of threads that have ended instead of stopping. */
void tracer_tidy(struct tracer *tracer);
