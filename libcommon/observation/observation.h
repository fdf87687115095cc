/*
 * What a source has seen of a target, on its way through the queue.
 *
 * An observation is one block of memory: whatever its pointers lead to was attached behind it, and
 * goes with it in free(). Ids are those of the recorder's pid namespace.
 */
#pragma once

#include "arch/arch.h"
#include "runtimes/go/system_stack.h"
#include "stream/model.h"
#include "unwind/stack.h"

enum observation_type {
	OBSERVED_ATTACH,  /* a thread that was there before, and is followed from now on */
	OBSERVED_FORK,	  /* a new thread, or if pid != parent.pid a copy of the parent's process */
	OBSERVED_EXEC,	  /* all mappings and other threads are gone, and the thread is `comm` */
	OBSERVED_COMM,	  /* a thread's name */
	OBSERVED_MAPPING, /* executable memory, in place of whatever was there */
	OBSERVED_EXIT,	  /* of one thread; a process ends with its last */
	OBSERVED_SAMPLE,
	OBSERVED_SWITCH, /* the thread has got a CPU or has left one, and is now in `state` */
	OBSERVED_THREAD_CLOCK,
	OBSERVED_PROCESS_CLOCK,
	OBSERVED_COUNTER, /* the kernel's total of the sampled event, over all threads */
	OBSERVED_LOSS,
	OBSERVED_LABELS,  /* in place of all that the same channel has said of the thread */
	OBSERVED_RELEASE, /* of memory whose allocation was a SAMPLE */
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

enum observed_flag {
	OBSERVED_SCRIPT = 1 << 0,	/* the stack is `script_frames` alone */
	OBSERVED_SCRIPT_CUT = 1 << 1,	/* `script_frames` do not reach the root */
	OBSERVED_WHOLE_STACK = 1 << 2,	/* the stack was not limited to the kernel's copy */
	OBSERVED_CAPTURED = 1 << 3,	/* script frames were looked for, even if there were none */
	OBSERVED_IN_INTERRUPT = 1 << 4, /* the thread only happened to be on the CPU */
	OBSERVED_LEAF_ONLY = 1 << 5,	/* no stack was asked for, so none counts as cut */
	OBSERVED_AFTER_SYSCALL = 1 << 6, /* a halt has found it at the end of one */
	OBSERVED_OFF_CPU = 1 << 7,	 /* it was waiting for a CPU when the halt was asked for */
	OBSERVED_CALL_SITES = 1 << 8,	 /* its callers are from an LBR call stack */
};

/* Why a stack was taken, which decides how much time it is charged. */
enum sample_cause {
	CAUSE_GIVEN,   /* the source knows the weight */
	CAUSE_TIMER,   /* the thread has run for another period */
	CAUSE_KERNEL,  /* its timer has gone off in the kernel for `weight`, and gave no sample */
	CAUSE_POLL,    /* it was found in `state` */
	CAUSE_SWITCH,  /* it is leaving the CPU, and will wait here */
	CAUSE_BLOCKED, /* it has been blocked here since `began`, unless a SWITCH says otherwise */
	CAUSE_WAKING,  /* it is waking the thread `woken` */
};

/* Why there is no stack. Each has a marker frame. */
enum gap_cause {
	GAP_NONE,
	GAP_LOST,	/* samples were taken and dropped */
	GAP_KERNEL,	/* system time that may not be sampled */
	GAP_UNSAMPLED,	/* any other time that was measured but not sampled */
	GAP_SHORT_WAIT, /* waits that ended before their stacks could be read */
	GAP_CAUSE_COUNT,
};

/* The name of the marker frame. `cause` is not GAP_NONE. */
const char *gap_marker(enum gap_cause cause);

/* Why a thread's memory was not read at the instant of its sample. */
enum late_cause {
	LATE_NONE,
	LATE_NOT_PREEMPTED,
	LATE_REAL_TIME, /* the thread cannot be preempted */
	LATE_OTHER_CPU, /* the recorder may not run on the thread's CPU */
	LATE_DENIED,	/* the recorder may not read it at all */
	LATE_TASK_RAN,	/* it is a goroutine or an asyncio task, which is never held */
	LATE_CAUSE_COUNT,
};

/* Memory that a process has allocated or released. */
struct observed_block {
	uint64_t number;   /* in its program */
	uint64_t released; /* of its weight, by a RELEASE. A mapping may go part by part. */
};

/* As the number of a RELEASE. */
#define ALL_BLOCKS UINT64_MAX

struct observed_sample {
	enum sample_cause cause;
	enum gap_cause gap;
	const struct registers *registers; /* of user code, or NULL; any may be unknown */
	struct stack_copy stack; /* from the stack pointer up, at the time of the sample */
	/*
	 * More stack, read while the thread stayed off-CPU. Where it overlaps `stack`, a walk
	 * compares the two. It may also be the stack that a handler on an alternate one has
	 * interrupted.
	 */
	struct stack_copy continuation;
	struct stack_copy moved_callers; /* see capture_callers() in runtime.h */
	/* The kernel's call chain, leaf first: `kernel_depth` addresses, then `user_depth`. */
	const uint64_t *chain;
	size_t kernel_depth;
	size_t user_depth;
	uint64_t link_register;	  /* of user code, or 0 */
	uint64_t deferred_cookie; /* of the record that will bring the user's part; or 0 */
	const struct runtime_frame *script_frames; /* leaf first */
	size_t script_depth;
	uint64_t program; /* process.program_serial, when those were captured */
	struct go_context go;
	enum late_cause late;
	const char *kernel_stack; /* in place of a chain: the text of /proc/PID/stack; or NULL */
	union {
		int64_t weight; /* in the header's unit */
		int64_t began;
		int32_t woken;
	};
	uint64_t count;	 /* with CAUSE_GIVEN; if 0, it follows from the weight */
	uint64_t cgroup; /* its id, or 0 */
	struct observed_block block;
	const char *syscall; /* static text, or NULL */
	enum thread_state state;
	unsigned flags;
};

/*
 * The counters of a polled thread, as /proc has them. The first, for a thread that is older than
 * the recording, comes before its ATTACH.
 */
struct observed_thread_clock {
	int64_t ran;
	int64_t waited; /* for a CPU */
	int64_t turns;
	int64_t system_time;
	int64_t halted_at;	 /* if the recorder has held it from then until now; or 0 */
	enum thread_state state; /* STATE_BLOCKED, or STATE_RUNNABLE if it wants a CPU */
};

/* All the CPU time that a process has used. Its `pid` and `tid` are equal. */
struct observed_process_clock {
	int64_t own;
	int64_t children; /* those that it has reaped */
	int64_t lag;	  /* how far `own` may be behind, for each thread that is on a CPU */
};

enum loss_kind {
	LOSS_OF_SAMPLES,
	LOSS_OF_SWITCHES, /* their ring had no room even for those */
	LOSS_OF_SIDEBAND, /* mappings, names, forks and exits */
	LOSS_BY_THROTTLING,
};

/* Records are missing from the observation's time on. */
struct observed_loss {
	int64_t until;
	enum loss_kind kind;
};

/* Labels can change far more often than samples are taken, so they travel as they were logged. */
struct observed_labels {
	uint64_t channel;
	int64_t clock_offset;	/* how far the times in the records are ahead */
	const uint8_t *records; /* see channel_record.h; none if the thread has no labels now */
	size_t size;
};

struct observation {
	enum observation_type type;
	int32_t pid;
	int32_t tid;
	int64_t time; /* as clock_now() tells it */
	size_t size;  /* of the block, as far as it is in use */
	uint32_t cpu;
	/*
	 * A thread that is born while the recorder attaches may have perf events of its own and
	 * its creator's. Those of each thread are numbered, and only the highest count.
	 */
	uint32_t origin;
	/*
	 * A SAMPLE may point into a ring. If the ring must be emptied while that is being unwound,
	 * another thread first puts a deep copy here. The model must then unwind again, from the
	 * copy.
	 */
	const struct observation *_Atomic copy;
	union {
		struct observed_parent parent; /* FORK; EXIT, where it is who will reap it, or 0 */
		const char *comm;	       /* EXEC, COMM */
		enum thread_state state;       /* ATTACH, SWITCH */
		int64_t total;		       /* COUNTER */
		struct observed_mapping mapping;
		struct observed_sample sample;
		struct observed_thread_clock thread_clock;
		struct observed_process_clock process_clock;
		struct observed_loss loss;
		struct observed_labels labels;
		struct observed_block block; /* RELEASE */
	};
};

/* One of a type that points to nothing, with the rest zeroed. */
struct observation *observation_create(enum observation_type type, int64_t time, int32_t pid,
				       int32_t tid);

/* An EXEC or COMM with a copy of `name`. */
struct observation *observation_of_name(enum observation_type type, int64_t time, int32_t pid,
					int32_t tid, const char *name);

/* A MAPPING with a deep copy of `mapping`. */
struct observation *observation_of_mapping(int64_t time, int32_t pid, int32_t tid,
					   const struct observed_mapping *mapping);

/* A SAMPLE with a deep copy of `sample`. */
struct observation *observation_of_sample(int64_t time, int32_t pid, int32_t tid,
					  const struct observed_sample *sample);

/* An ATTACH or SWITCH. */
struct observation *observation_of_state(enum observation_type type, int64_t time, int32_t pid,
					 int32_t tid, enum thread_state state);

/* A LABELS with a deep copy of `labels`. */
struct observation *observation_of_labels(int64_t time, int32_t pid, int32_t tid,
					  const struct observed_labels *labels);

/* A SAMPLE of running time without a stack. The ids are UNKNOWN_ID if it is nobody's. */
struct observation *observation_of_gap(int64_t time, int32_t pid, int32_t tid, enum gap_cause cause,
				       int64_t weight);

/* A SAMPLE that differs from `observation` in having a deep copy of `sample`. */
struct observation *observation_with_sample(const struct observation *observation,
					    const struct observed_sample *sample);

/* The same without a stack. It keeps all that the account needs, so its share counts as lost. */
struct observation *observation_as_lost(const struct observation *observation);
