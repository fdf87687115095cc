/*
 * The tracer's process, which alone calls ptrace(2) on targets. It halts a thread when asked, and
 * hides the halt from it. It depends on the recorder for nothing: a halt ends at its deadline, and
 * those that are under way when the recorder dies are finished as usual.
 */
#pragma once

#include "ptrace/tracer.h"

/* What the recorder sends. The tracer sends a `struct ptrace_stop`. */
struct halt_request {
	enum { HALT_BEGIN, HALT_RELEASE, HALT_RELEASE_ALL } kind;
	int32_t pid;
	int32_t tid;
	int64_t deadline; /* of the stop to release, since a later one may have begun */
};

/* Serves a SOCK_SEQPACKET socket until it is closed and no thread is traced. Block all signals. */
void halts_serve(int socket);
