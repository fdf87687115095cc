/* A process's memory as /proc last showed it: where its stacks end, and what code it has. */
#pragma once

#include "base/table.h"
#include "host/procfs.h"

struct memory_range {
	uint64_t start;
	uint64_t end;
	bool is_stack; /* it is the first thread's, or has a guard page below it */
	bool is_code;
};

/* Zeroed, with the first three fields set, it has not been read yet. */
struct proc_maps {
	struct host *host;
	int32_t pid;
	struct queue *queue; /* is told of new code; NULL if another source sees to that */
	LIST_OF(struct memory_range) ranges;
	/* From hashes of the lines of code that the queue knows, to the kind of code. */
	struct table announced;
	int64_t unloaded_at;	  /* when a file's code was last found gone; or 0 */
	uint64_t first_stack_end; /* of the first thread; or 0 */
	bool is_stale;		  /* set by whoever has reason to think so */
	int64_t rests_until;	  /* reading takes no more than a small share of the time */
};

/* Also forgets all that was read, as after an exec, and leaves the maps ready for use. */
void proc_maps_deinit(struct proc_maps *maps);

/* Takes the `text` of the maps, which it cuts up, from a caller that has read that itself. */
void proc_maps_parse(struct proc_maps *maps, char *text, int32_t tid, int64_t time);

/*
 * Reads the maps again, through the live thread `tid`, if `address` is in no known range. New
 * code is announced as of `time`.
 */
void proc_maps_cover(struct proc_maps *maps, int32_t tid, uint64_t address, int64_t time);

/* Where mappings are announced from here, reads them at once unless `pc` is known to be code. */
void proc_maps_cover_code(struct proc_maps *maps, int32_t tid, uint64_t pc, int64_t time);

/* The same, but also if the maps are stale and have rested. */
void proc_maps_refresh(struct proc_maps *maps, int32_t tid, uint64_t address, int64_t time);

/*
 * Reads the maps again if the process has lately unloaded a library, since another can be in its
 * place at any moment. Call it while the thread is stopped. Returns whether it has read them.
 */
bool proc_maps_follow_swaps(struct proc_maps *maps, int32_t tid, int64_t time);

/*
 * Copies a stack into `space`, from the red zone below `sp` to its end, or to `top` if that comes
 * between. The copy is empty if `sp` is in no known range. `top` is as host.find_stack_top has it.
 */
struct stack_copy proc_maps_copy_stack(const struct proc_maps *maps, int32_t tid, uint64_t sp,
				       uint64_t top, struct buffer *space);

/* Where the range that holds `address` ends; 0 if there is none. */
uint64_t proc_maps_end_of(const struct proc_maps *maps, uint64_t address);

/* Whether it is that of a 32-bit program. */
bool proc_maps_are_32_bit(const struct proc_maps *maps);

/* Copies as many of `size` bytes at `address` as can be read. Sets errno if that is none. */
struct stack_copy proc_maps_copy(const struct proc_maps *maps, int32_t tid, uint64_t address,
				 size_t size, struct buffer *space);
