/*
 * The kernel's functions, from /proc/kallsyms. Their frames have no address, since a recording
 * that is passed around must not tell where this kernel was loaded. The kernel takes tens of
 * milliseconds to print them all, so those of its image are cached until the next boot.
 */
#pragma once

#include "elf/ranges.h"
#include "host/host.h"
#include "stream/catalog.h"

/* Set `host`, and zero the rest. */
struct kernel_symbols {
	struct host *host;
	bool is_loaded;
	bool lacks_modules;	    /* the list came from the cache */
	uint64_t modules;	    /* as the host identified them when the list was read */
	struct range_map functions; /* to the offset of the name */
	struct buffer names;	    /* each as the rest of its line */
	uint64_t sched_text[2];	    /* where the section of that name begins and ends */
	struct table frames;	    /* by address; they belong to the catalog */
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
	return address >= symbols->sched_text[0] && address < symbols->sched_text[1];
}

/* Has the names read again if a module has come or gone. */
void kernel_symbols_refresh(struct kernel_symbols *symbols);

/* Whether a thread in this function has given up its user stack: it is ending, or in an exec. */
bool kernel_frame_discards_stack(const struct frame *frame);

/* The system call that this function is the entry of, as static text; or NULL. */
const char *kernel_frame_syscall(const struct frame *frame, const struct arch *arch);

/* Whether the function only passes a switch or a waking on, and tells nothing of its cause. */
bool kernel_frame_is_scheduler(const struct frame *frame);
