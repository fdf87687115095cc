/*
 * Has threads halted for a moment by the tracer, a process that halts.h describes. There is one,
 * which is started when it is first needed, and ends soon after the recorder.
 */
#pragma once

#include <sys/types.h>

#include "arch/registers.h"
#include "host/tape.h"

struct ptrace_stop {
	int32_t tid;
	bool is_refused; /* and so the rest is not known */
	bool is_after_syscall;
	bool has_restarted_syscall; /* and with it any timeout that the call has */
	int64_t syscall;	    /* what will go on as restart_syscall, or -1 */
	struct registers registers;
	uint64_t thread_pointer;
	int64_t interrupted_at; /* 0 if it has not been stopped, but lies in a call that goes on */
	int64_t deadline;	/* what is read of its stack after this time may have changed */
};

/* Where a tape is playing, nothing is halted, and the stops come from the tape. */
struct tracer {
	struct tape *tape; /* or NULL */
	int socket;	   /* is readable when a thread has halted */
	int64_t stop_count;
	bool has_died;
};

/* Starts the tracer's process, unless that runs. */
MUST_CHECK struct error *tracer_init(struct tracer *tracer, struct tape *tape);

/* Has the thread halt when it next has a CPU. Nothing comes of it if the thread has blocked. */
void tracer_interrupt(const struct tracer *tracer, int32_t pid, int32_t tid);

/* Finds a thread that has halted, without waiting. */
bool tracer_find_stop(struct tracer *tracer, struct ptrace_stop *stop);
void tracer_release(const struct tracer *tracer, const struct ptrace_stop *stop);

/* Also gives up the halts that have yet to come. */
void tracer_release_all(const struct tracer *tracer);

/* Starts the tracer, and has it fork. Returns 0 in its child, and otherwise as fork(2) does. */
pid_t tracer_fork(void);
