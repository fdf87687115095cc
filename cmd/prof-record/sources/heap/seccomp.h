/*
 * Which seccomp filters the heap library may run behind. Nobody can read another's filter without
 * tracing it, so the only ones known to be safe are those that the recorder has too, and has tried.
 */
#pragma once

#include "base/error.h"
#include "prof-record/target/heap_protocol.h"

/* The user sets it to vouch for all filters that a program inherits, or has when it is attached. */
#define SECCOMP_TRUST_VARIABLE HEAP_VARIABLE "_TRUST_SECCOMP"

/* For a request: how many of a process's filters are safe. */
uint16_t seccomp_count_safe(void);

/* Fails if the recorder's own filters, which a command inherits, would kill it. */
MUST_CHECK struct error *seccomp_try_own(void);

/* Whether a running process has only safe filters. */
bool seccomp_is_safe(int32_t pid);
