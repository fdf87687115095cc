/*
 * What a source has seen of a target, on its way through the queue.
 *
 * An observation is one block of memory: whatever its pointers lead to was attached behind it, and
 * goes with it in free(). Ids are those of the recorder's pid namespace.
 */
#pragma once

#include "arch/arch.h"
#include "stream/model.h"
#include "unwind/stack.h"

enum observation_type {
	OBSERVED_FORK,	  /* a new thread, or if pid != parent.pid a copy of the parent's process */
	OBSERVED_EXEC,	  /* all mappings and other threads are gone, and the thread is `comm` */
	OBSERVED_COMM,	  /* a thread's name; also introduces a thread that was there before */
	OBSERVED_MAPPING, /* executable memory, in place of whatever was there */
	OBSERVED_EXIT,	  /* of one thread; a process ends with its last */
	OBSERVED_SAMPLE,
	OBSERVED_SWEEP,	 /* threads that are still where their last repeatable sample saw them */
	OBSERVED_GAP,	 /* time without a stack */
	OBSERVED_LABELS, /* in place of all that the same channel has said of the thread */
};

struct observed_parent {
	int32_t pid;
	int32_t tid;
};

struct observed_mapping {
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	/* As the kernel spells it: "[vdso]", "/lib/x.so (deleted)"; "" for anonymous memory. */
	const char *path;
	/* The file is known by its build id, or if that is empty by device and inode. */
	const uint8_t *build_id;
	size_t build_id_size;
	uint64_t device; /* as in st_dev */
	uint64_t inode;
};

struct script_frame {
	const char *function;
	const char *file; /* or NULL */
	uint32_t line;
	uint32_t start_line;
	enum frame_kind kind; /* FRAME_SCRIPT or FRAME_MARKER */
};

enum observed_flag {
	OBSERVED_REPEATABLE = 1 << 0, /* later sweeps may refer to this sample */
	OBSERVED_SCRIPT = 1 << 1,     /* the stack is `script_frames` alone */
	OBSERVED_SCRIPT_CUT = 1 << 2, /* and those do not reach the root */
	OBSERVED_STILL = 1 << 3, /* the thread did not run between `stack` and `continuation` */
	OBSERVED_DEEP = 1 << 4,	 /* a continuation was looked for */
};

struct observed_sample {
	struct registers registers; /* of user code; some or all may be unknown */
	struct stack_copy stack;    /* from the stack pointer up, at the time of the sample */
	/*
	 * More stack, read later unless OBSERVED_STILL. Either it overlaps the end of `stack`, so
	 * that the two can be compared, or it is the stack that a handler on an alternate one
	 * interrupted.
	 */
	struct stack_copy continuation;
	const uint64_t *kernel_addresses; /* leaf first; all but the first are return addresses */
	size_t kernel_depth;
	const struct script_frame *script_frames; /* leaf first */
	size_t script_depth;
	uint64_t weight;     /* nanoseconds */
	const char *syscall; /* static text, or NULL */
	enum thread_state state;
	unsigned flags;
};

struct observed_sweep {
	const int32_t *tids; /* all in the observation's process */
	size_t count;
	uint64_t weight;  /* of each */
	bool is_runnable; /* they waited for a CPU instead, at or near that place */
};

enum gap_cause {
	GAP_LOST,      /* samples were taken and dropped */
	GAP_KERNEL,    /* system time that may not be sampled */
	GAP_UNSAMPLED, /* any other time that was measured but not sampled */
};

/* The observation's pid and tid are UNKNOWN_ID if the time is nobody's in particular. */
struct observed_gap {
	enum gap_cause cause;
	uint64_t weight;
	enum thread_state state; /* running, unless it says otherwise */
};

/* Labels can change far more often than samples are taken, so they travel as they were logged. */
struct observed_labels {
	uint64_t channel;
	int64_t clock_offset;	/* how far the times in the records are ahead */
	const uint8_t *records; /* see channel/record.h; none if the thread has no labels now */
	size_t size;
};

struct observation {
	enum observation_type type;
	int32_t pid;
	int32_t tid;
	int64_t time; /* as clock_now() tells it */
	size_t size;  /* of the block, as far as it is in use */
	union {
		struct observed_parent parent; /* FORK */
		const char *comm;	       /* EXEC, COMM */
		struct observed_mapping mapping;
		struct observed_sample sample;
		struct observed_sweep sweep;
		struct observed_gap gap;
		struct observed_labels labels;
	};
};

/* What an attachment of `size` bytes takes of an observation's room. */
static inline size_t observation_room(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

/* A zeroed observation, with `room` for attachments: the sum of their observation_room(). */
struct observation *observation_create(enum observation_type type, int64_t time, int32_t pid,
				       int32_t tid, size_t room);

/* Copies `size` bytes into the room, or leaves them unset if `bytes` is NULL, and returns them. */
void *observation_attach(struct observation *observation, const void *bytes, size_t size);

/* An EXEC or COMM with a copy of `name`. */
struct observation *observation_of_name(enum observation_type type, int64_t time, int32_t pid,
					int32_t tid, const char *name);

/* A MAPPING with a deep copy of `mapping`. */
struct observation *observation_of_mapping(int64_t time, int32_t pid, int32_t tid,
					   const struct observed_mapping *mapping);

/* A SWEEP with a deep copy of `sweep`. */
struct observation *observation_of_sweep(int64_t time, int32_t pid,
					 const struct observed_sweep *sweep);

/* A LABELS with a deep copy of `labels`. */
struct observation *observation_of_labels(int64_t time, int32_t pid, int32_t tid,
					  const struct observed_labels *labels);

struct observation *observation_of_gap(int64_t time, int32_t pid, int32_t tid, enum gap_cause cause,
				       uint64_t weight);

/* All the time that a SAMPLE, SWEEP or GAP stands for; 0 for the others. */
uint64_t observation_weight(const struct observation *observation);
