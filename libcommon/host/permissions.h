/*
 * Tells why the kernel refuses. It has one answer for many causes, and each has its own remedy.
 * None of this disturbs the target.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Of the process that halts threads for a recorder, and may outlive it for a moment. */
#define TRACER_NAME "prof-tracer"

enum access {
	ACCESS_SAMPLE, /* with perf events */
	ACCESS_READ,   /* its memory, and where its threads are blocked */
	ACCESS_TRACE,  /* all that, and halt them */
};

static inline bool is_denial(int code)
{
	return code == EACCES || code == EPERM;
}

/* Why perf_event_open(2) has failed with errno `code` on the recorder itself. Keeps the code. */
MUST_CHECK NEVER_NULL struct error *permission_explain_perf(int code);

/* Why the process is off limits, given that it is. The error's code is EACCES. */
MUST_CHECK NEVER_NULL struct error *permission_explain_process(int32_t pid, enum access access);

/* Whether Yama lets this user trace only a process's own descendants. */
bool permission_needs_ancestor(void);

/* Finds out whether the process may be read or traced. One that has ended gives no error. */
MUST_CHECK struct error *permission_check(int32_t pid, enum access access);
