/* Bounds the CPU time of library code that bad input can keep busy without end. */
#pragma once

#include <setjmp.h>
#include <stdint.h>

/*
 * Once this thread has used `nanoseconds` more of CPU time, SIGVTALRM makes it jump to `target`.
 * The code that runs meanwhile must hold no lock, so it may not allocate.
 */
void cpu_limit_begin(sigjmp_buf *target, int64_t nanoseconds);

/* Call it after the work, and after a jump too. */
void cpu_limit_end(void);
