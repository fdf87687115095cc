/*
 * Reads the frames of an interpreter or a virtual machine from outside its process.
 *
 * A sample passes a runtime up to three times, and each kind uses the steps that it needs:
 *
 *   capture  while the thread cannot move, for what will not be there later;
 *   step     within the native walk of the copied stack, for frames that only it can cross;
 *   place    after the walk, to say which native frame runs each captured frame.
 *
 * Capturing happens on other threads of the recorder than the rest, under the lock of the process.
 */
#pragma once

#include "runtimes/image.h"
#include "runtimes/lock_wait.h"
#include "runtimes/memory.h"
#include "unwind/walk.h"

enum { MAX_RUNTIME_DEPTH = 4096, MAX_RUNTIME_TEXT = 4096 };

/* The evaluator calls generated code, so their frames on the machine stack are this close. */
enum { MAX_DISTANCE_TO_EVALUATOR = 1024 };

/* One call of a function of the program. */
struct runtime_frame {
	/* These stay valid until the runtime is next given an empty stack. */
	const char *function; /* qualified, as "Class.method" */
	const char *file;     /* or NULL */
	uint32_t line;	      /* 0 if unknown */
	uint32_t start_line;
	/*
	 * An address on the machine stack, within the native frame that runs this one: from its
	 * stack pointer up to, but not including, its caller's. 0 if it is not known. A kind
	 * that has place() may keep something else here until then.
	 */
	uint64_t stack_address;
	bool is_marker; /* `function` is a name in brackets, such as "[gc]" */
};

/* Leaf first. A zeroed stack is empty. */
struct runtime_stack {
	struct runtime_frame *items;
	size_t count;
	size_t capacity;
	bool is_truncated; /* there are more frames towards the root, which could not be read */
	/* What the frames lack and how to get it, as it follows "N% of the profile"; or NULL. */
	const char *shortfall;
};

void runtime_stack_deinit(struct runtime_stack *stack);

/* Adds a caller. At MAX_RUNTIME_DEPTH it marks the stack as truncated and returns false. */
bool runtime_stack_add(struct runtime_stack *stack, const struct runtime_frame *frame);

/* The thread of a sample. */
struct runtime_thread {
	int32_t tid;			   /* in the target's own pid namespace */
	const struct registers *registers; /* a blocked thread shows only sp and pc */
	const struct stack_copy *stack;
	bool is_main;			 /* the first of its process */
	struct stack_copy moved_callers; /* for step(): what capture_callers() has copied */
};

/* The frame that a walk has reached. */
struct runtime_position {
	const struct runtime_thread *thread;
	const struct registers *registers; /* of this frame */
	bool in_call;			   /* its pc is a return address */
	struct stack_memory *stack;	   /* as copied at the sample */
	const struct walked_frame *frame;
};

/* The head of each kind's own structure. */
struct runtime {
	const struct runtime_kind *kind;
	struct target_memory *memory; /* its user refreshes it between samples */
	const struct arch *arch;
	struct address_range image;
	/* Set once by a kind that finds only in live memory that it cannot read this version. */
	struct error *refusal;
	char *notice;		/* set once, and malloc'd: something that the user could mend */
	bool has_moved_callers; /* step() has needed capture_callers() */
	uint64_t gc_probe; /* lies in the collector, which a stripped file does not name; or 0 */
	struct table work; /* from a function's start to its work_pattern */
	struct dictionary cache; /* see frame_cache.h */
	struct table threads;	 /* from a tid to the structure in the target that it last had */
	size_t search_credit;	 /* see thread_states.c */
};

/* Any function after init() may be NULL. */
struct runtime_kind {
	const char *name;    /* the word of --lang */
	const char *library; /* how the name of its shared library begins, as "libpython" */
	const char *symbol;  /* defined by that library, or by an executable that has it built in */
	/* It may have a JIT, whose code has no call frame information. */
	bool generates_code;
	/* It waits for a condition variable only when it waits for its global lock. */
	bool has_gil;
	const struct work_pattern *work; /* see own_work.h; or NULL */
	size_t size;			 /* of the kind's own structure */

	/*
	 * Fills in what follows the head, which is zeroed. The process may not have run yet, so
	 * what is not in the file is read on first use. `image` does not outlive the call. For a
	 * version that it cannot read, the error is one line that names the version.
	 */
	struct error *(*init)(struct runtime *runtime, struct runtime_image *image);
	void (*deinit)(struct runtime *runtime); /* is called after a failed init() too */

	/*
	 * Adds the thread's frames to the empty `stack`; none if it runs no code of the program.
	 * The thread waits meanwhile. A kind without capture() never has its threads preempted.
	 */
	void (*capture)(struct runtime *runtime, const struct runtime_thread *thread,
			struct runtime_stack *stack);

	/*
	 * For a kind without capture(): appends to `copy`, in a form of its own, the callers that
	 * have been moved from the machine stack to the heap. step() may be running meanwhile, so
	 * this shares nothing with that, not even the cache of `memory`.
	 */
	void (*capture_callers)(struct runtime *runtime, const struct runtime_thread *thread,
				struct buffer *copy);

	/*
	 * For the same kinds, and on the same terms: sets the registers with which a thread has
	 * left the program's code for native code. `sp` is any address on its stack. Returns the
	 * top of that stack, or 0 if the thread is in the program's own code.
	 */
	uint64_t (*find_anchor)(struct runtime *runtime, int32_t tid, uint64_t sp,
				struct registers *registers);

	/*
	 * Is asked about each frame of a walk, leaf first, before the unwinder's own methods. It
	 * adds to `stack` the frames that this native frame runs, unless capture() has done so;
	 * and then it may read nothing but the copied stack.
	 */
	enum hook_step (*step)(struct runtime *runtime, const struct runtime_position *position,
			       struct registers *caller, struct runtime_stack *stack);

	/* Sets each frame's `stack_address`, or 0 if it lies beyond the end of `walk`. */
	void (*place)(struct runtime *runtime, const struct walk *walk,
		      struct runtime_stack *stack);

	/*
	 * Whether code at `pc` is the runtime's own machinery, which is shown only on request. The
	 * default is all of its image, and any native frame that runs a frame of the program.
	 */
	bool (*owns)(struct runtime *runtime, uint64_t pc);

	/* Whether a native frame may run the program. The default is any frame of its image. */
	bool (*may_run_at)(const struct walked_frame *frame);

	/* `names` maps tids to empty buffers. Fills those of the threads that the program names. */
	void (*name_threads)(struct runtime *runtime, const struct table *names);

	/* Whether a thread waits for one of the runtime's own locks. */
	bool (*find_lock)(struct runtime *runtime, int32_t tid, struct lock_wait *wait);
};

extern const struct runtime_kind python_kind, hotspot_kind, v8_kind, ruby_kind, perl_kind, php_kind;

/* Whether a library of that path is worth opening for runtime_recognize(). */
bool runtime_may_be_library(const char *path);

/* The kind of runtime that `image` holds, or NULL. */
const struct runtime_kind *runtime_recognize(struct runtime_image *image);

/* `memory` must outlive the result. */
MUST_CHECK struct error *runtime_open(const struct runtime_kind *kind, struct runtime_image *image,
				      struct target_memory *memory, struct runtime **result);

void runtime_destroy(struct runtime *runtime);
DEFINE_AUTO(runtime);

bool runtime_owns(struct runtime *runtime, uint64_t pc);

/* Appends as UTF-8 a text in Latin-1 or in UTF-16, whose units have a `width` of 1 or 2 bytes. */
void runtime_add_units(struct buffer *text, const struct buffer *units, size_t width);

/* These give 0 for what is not known. */
static inline uint64_t runtime_register(const struct registers *registers, unsigned number)
{
	return registers_have(registers, number) ? registers->values[number] : 0;
}

static inline uint64_t runtime_stack_word(const struct stack_copy *copy, uint64_t address)
{
	struct cursor word = stack_copy_at(copy, address);

	return cursor_u64(&word);
}
