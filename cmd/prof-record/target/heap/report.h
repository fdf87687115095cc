/* Tells the recorder of sampled blocks, and of their ends. Nothing here changes errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "prof-record/target/heap_protocol.h"

#pragma GCC visibility push(hidden)

/* The recorder finds it by its magic, in the memory of a running process. */
extern struct heap_request heap_request;

/* The number of the last sampled block. A release spares later ones, which reuse its address. */
extern _Atomic uint64_t report_last_block;

/* Has the next sample wait until the mappings are read, since the program may end at any time. */
extern atomic_bool report_has_new_code;

static inline bool report_is_requested(void)
{
	return atomic_load_explicit(&heap_request.period, memory_order_relaxed);
}

/* Reads the request of a launched command, unless there is one already. */
void report_start(void);

/* Makes the program known to the recorder, or else lets one find the request from now on. */
void report_program(void);

/* These take the caller's stack. A mapping that was not sampled has no weight. */
void report_block(const void *block, uint64_t weight);
void report_mapping(const void *start, size_t length, uint64_t weight);

/* If the block was sampled, and is not the thread's latest, charges it to the caller's stack. */
void report_reuse(const void *block);

/* These concern only the blocks up to the number `last`. */
void report_free(const void *block, uint64_t last);
/* Returns whether `start` was in a mapping that report_mapping() was given. */
bool report_unmapping(const void *start, size_t length, uint64_t last);

/* Is called when code may be about to go, while the recorder can still learn of it. */
void report_sync(void);

/* Is called before an exec, and after one that has failed. It takes no lock. */
void report_exec(bool is_executing);

/* Has the recorder see which processes are alive, since one that is killed cannot date its end. */
void report_kill(void);

/* Dates the exit or the exec that may follow. A signal handler may call it. */
void report_ending(void);

/* Is called in the child. */
void report_forked(void);

/* Ends the reports for good, before a seccomp filter that can kill. What is held is lost. */
void report_filter(void);

#pragma GCC visibility pop
