/*
 * The kernel's functions, from /proc/kallsyms. Their frames have no address, since a recording
 * that is passed around must not tell where this kernel was loaded. Set `host`, and zero the
 * rest.
 */
#pragma once

#include "process/kallsyms.h"
#include "stream/catalog.h"

struct kernel_symbols {
	struct host *host;
	bool is_loaded;
	uint64_t modules; /* as the host identified them then */
	struct kallsyms list;
	struct table frames; /* by address */
};

void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* The frame of the function that holds `address`. All that have no name share one. */
const struct frame *kernel_frame(struct kernel_symbols *symbols, uint64_t address,
				 struct catalog *catalog);

/* The same frame, from `size` bytes of the name that the kernel has for the function. */
const struct frame *kernel_frame_named(const char *name, size_t size, struct catalog *catalog);

/* Whether `address` is in one of the sleeping functions that /proc/PID/stack leaves out. */
static inline bool kernel_is_sched_text(const struct kernel_symbols *symbols, uint64_t address)
{
	return address >= symbols->list.sched_text[0] && address < symbols->list.sched_text[1];
}

/* Has the names read again if a module has come or gone. */
void kernel_symbols_refresh(struct kernel_symbols *symbols);

/* Drops all that came from the catalog. */
void kernel_symbols_forget(struct kernel_symbols *symbols);

/* Whether a thread in this function has given up its user stack: it is ending, or in an exec. */
bool kernel_frame_discards_stack(const struct frame *frame);

/* The system call that this function is the entry of, as static text; or NULL. */
const char *kernel_frame_syscall(const struct frame *frame, const struct arch *arch);

/* Whether the function only passes a switch or a waking on, and tells nothing of its cause. */
bool kernel_frame_is_scheduler(const struct frame *frame);
