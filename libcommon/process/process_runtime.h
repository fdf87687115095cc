/* The interpreter or virtual machine that a process has loaded, if any. */
#pragma once

#include "base/clock.h"
#include "process/address_space.h"
#include "runtimes/go/system_stack.h"

/* The word of --lang for all runtimes. */
#define ANY_LANGUAGE "auto"

/* It must not move. */
struct process_runtime {
	struct host *host;
	int32_t pid;
	bool is_known;			 /* the rest is up to date with the mappings */
	const struct runtime_kind *kind; /* even if it is not read; NULL if there is none */
	bool is_shown;			 /* --lang asks for its frames */
	struct runtime *runtime;	 /* NULL unless it is shown, or the unwinder needs it */
	bool is_preempted;		 /* its threads are read at the instant of each sample */
	struct error *refusal;		 /* why `runtime` could not be opened */
	struct go_threads go;		 /* its `memory` is NULL unless the program is Go */
	int64_t kernel_time;		 /* that shows as [kernel]; it is halved every second */
	struct memory_source source;
	struct target_memory memory;
	int64_t refreshed_at; /* when a walk of a JVM last refreshed `memory`; or 0 */
};

void process_runtime_init(struct process_runtime *found, struct host *host, int32_t pid);

/* Leaves it ready for use, as after an exec. */
void process_runtime_deinit(struct process_runtime *found);

/* Whether its frames lie outside the machine stack, and so must be read at the instant. */
static inline bool process_runtime_captures(const struct process_runtime *found)
{
	return found->runtime && found->kind->capture;
}

/* Whether it may move some of its frames from the machine stack to the heap. */
static inline bool process_runtime_captures_callers(const struct process_runtime *found)
{
	return found->runtime && found->is_shown && found->kind->capture_callers;
}

/* A JVM's threads are preempted only while it has so much `kernel_time`: about 1% of a CPU. */
#define NOTABLE_KERNEL_TIME (20 * MILLISECOND)

/* Whether the frames of a thread can be found without its registers, as in a system call. */
static inline bool process_runtime_reads_in_kernel(const struct process_runtime *found)
{
	return process_runtime_captures(found) ||
	       (found->runtime && found->is_shown && found->kind->find_anchor);
}

/*
 * Whether a sample is whole only with what is read while its thread stays off-CPU. For a JVM that
 * is so once a virtual thread has left frames in the heap, and while its system time has no
 * samples.
 */
static inline bool process_runtime_needs_stillness(const struct process_runtime *found)
{
	return process_runtime_captures(found) || found->go.memory ||
	       (process_runtime_captures_callers(found) && found->runtime->has_moved_callers) ||
	       (process_runtime_reads_in_kernel(found) && found->kernel_time > NOTABLE_KERNEL_TIME);
}

/*
 * The image of a region's binary, which must be open, as that process has loaded it. NULL if the
 * region begins within a segment, as does the second copy that V8 maps of its builtins.
 */
struct runtime_image *region_image(const struct region *region);

/*
 * Tries all the files of `space` that may hold one, unless that has been done. `language` is as
 * --lang has it, or NULL.
 */
void process_runtime_search(struct process_runtime *found, const struct address_space *space,
			    int32_t tid, const char *language);
